"""Where our defaults leave the paper. Each departure is a parameter, and `paper()` turns it off.

    made_up    rows that we make up, and that the trees label (`made_up_rows`)
    ramps      the teacher's thresholds as further inputs of the students (`n_ramps`)
    halfway    an update keeps only a share of its change (`update_share`)
    later_rows on a table in parts, later rows weigh the two halves (`teacher__part_rows`)

The other departures need no code of their own here:

    input_dropout      an `nn.Dropout` in `gbdt2nn.GroupNetwork`
    id_prior           `nn.IdPrior`
    average_weights    `nn.WeightAverage`, and in an update `nn.training.averaged`
    update_rate        `nn.training.online`
    teacher__part_rows `tinygbm.tabular.parts`
    refit              `tinygbm.tabular.fit_and_refit`
"""
