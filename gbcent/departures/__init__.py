"""Where our defaults leave the slides. Each departure is a parameter.

    newcomers    an update in which each id moves as far as its evidence allows (`newcomer_epochs`)

The other departures need no code of their own here:

    tree_shrinkage, min_child_samples    `cat_nt.TreeRules`
    id_prior, bias_prior                 `nn.IdPrior`
    average_weights                      `nn.WeightAverage`
    optimizer                            `nn.AdamW`, where the slides have plain SGD
    refit                                `tinygbm.tabular.fit_and_refit`
"""
