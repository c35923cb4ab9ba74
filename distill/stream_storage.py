"""What a DeepGBM keeps of the stream, in the model file."""

import numpy as np

from distill.departures.halfway import SHARES, dense_weights
from distill.model import DeepGBMModel, LastChange
from tinygbm.categories.encodings import Encoder
from tinygbm.categories.running import RunningStatistics
from tinygbm.tabular.storage.section import Section, State


def statistics_state(statistics: RunningStatistics) -> State:
    lookups = [
        {
            "keys": np.array(list(lookup.slots), np.uint64),
            "sums": lookup.sums[1 : len(lookup.slots) + 1],
        }
        for lookup in statistics.lookups
    ]
    return {"lookups": lookups, "n_added": statistics.n_added, "level": statistics.level}


def read_statistics(section: Section, encoder: Encoder) -> RunningStatistics:
    statistics = RunningStatistics.of(encoder)
    section.require(statistics is not None, "needs the evidence of the teacher's encoder")
    assert statistics is not None
    statistics.n_added = section.whole("n_added")
    statistics.level = section.array("level", np.float64, len(statistics.level))

    sections = section.sections("lookups")
    section.require(len(sections) == len(encoder.lookups), "needs sums for each of the lookups")
    for saved, lookup in zip(sections, statistics.lookups, strict=True):
        keys = saved.array("keys", np.uint64, None).tolist()
        sums = saved.array("sums", np.float64, len(keys), *lookup.sums.shape[1:])
        lookup.sums = np.concatenate([lookup.sums, sums])  # after slot 0, which stays empty
        lookup.slots = {key: slot for slot, key in enumerate(keys, 1)}
    return statistics


def change_state(last: LastChange) -> State:
    return {"change": last.change, "share": last.share, "regrets": last.regrets}


def read_change(section: Section, model: DeepGBMModel) -> LastChange:
    return LastChange(
        change=section.array("change", np.floating, len(dense_weights(model))),
        share=section.number("share"),
        regrets=section.array("regrets", np.float64, len(SHARES)),
    )
