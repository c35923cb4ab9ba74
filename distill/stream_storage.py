"""What a DeepGBM keeps of the stream, in the model file."""

import numpy as np

from distill.departures.halfway import SHARES, dense_weights
from distill.typical import N_TYPICAL
from nn.training.model import LastChange, NetworkModel
from tinygbm.categories.encodings import Encoder, Lookup
from tinygbm.categories.running import EXCESS, RunningLookup, RunningStatistics, Totals
from tinygbm.tabular.rows import UNSEEN, Field, Rows
from tinygbm.tabular.storage.section import Section, State


def statistics_state(statistics: RunningStatistics) -> State:
    lookups = [
        {
            "fitted_weights": lookup.fitted_weights,
            "keys": np.array(list(lookup.slots), np.uint64),
            "sums": lookup.sums[1 : len(lookup.slots) + 1],
        }
        for lookup in statistics.lookups
    ]
    totals = statistics.totals
    return {
        "lookups": lookups,
        "n_fitted": totals.n_fitted,
        "n_added": totals.n_added,
        "mean_weight": totals.mean_weight,
        "level": totals.level,
        "codes": statistics.codes,
    }


def read_statistics(section: Section, encoder: Encoder) -> RunningStatistics:
    codes = section.array("codes", np.float64, None, None)
    totals = Totals(
        n_fitted=section.whole("n_fitted", low=1),
        n_added=section.whole("n_added"),
        mean_weight=section.number("mean_weight"),
        level=section.array("level", np.float64, len(codes)),
    )
    sections = section.sections("lookups")
    section.require(len(sections) == len(encoder.lookups), "needs sums for each of the lookups")
    lookups = [
        _read_lookup(saved, fitted, n_outputs=len(codes))
        for saved, fitted in zip(sections, encoder.lookups, strict=True)
    ]
    return RunningStatistics(encoder, lookups, totals, codes)


def _read_lookup(section: Section, fitted: Lookup, n_outputs: int) -> RunningLookup:
    keys = section.array("keys", np.uint64, None).tolist()
    sums = section.array("sums", np.float64, len(keys), EXCESS + n_outputs)
    return RunningLookup(
        fitted,
        fitted_weights=section.array("fitted_weights", np.float64, len(fitted.keys) + 1),
        sums=np.pad(sums, ((1, 0), (0, 0))),
        slots={key: slot for slot, key in enumerate(keys, 1)},
    )


def change_state(last: LastChange) -> State:
    return {"change": last.change, "share": last.share, "regrets": last.regrets}


def read_change(section: Section, model: NetworkModel) -> LastChange:
    return LastChange(
        change=section.array("change", np.floating, len(dense_weights(model))),
        share=section.number("share"),
        regrets=section.array("regrets", np.float64, len(SHARES)),
    )


def typical_state(typical: Rows) -> State:
    fields = [
        {"ids": column.ids, "sizes": column.sizes, "multi_valued": column.multi_valued}
        for column in typical.fields
    ]
    return {"numbers": typical.numbers, "fields": fields}


def read_typical(section: Section) -> Rows:
    fields = []
    for saved in section.sections("fields"):
        ids = saved.indices("ids", np.integer, below=2**31, low=UNSEEN)
        sizes = saved.indices("sizes", np.integer, below=len(ids) + 1)
        saved.require(len(sizes) == N_TYPICAL and sizes.sum() == len(ids), "has the wrong sizes")
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        fields.append(Field(ids, offsets, saved.flag("multi_valued")))
    return Rows(section.array("numbers", np.float64, N_TYPICAL, None), fields)
