"""What the updates leave in a GBDT, as the model file holds it."""

import numpy as np

from tinygbm.categories.encodings import Encoder
from tinygbm.categories.running import RunningStatistics
from tinygbm.departures.newcomers import Newcomers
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
    section.require(statistics is not None, "needs the evidence of the encoder")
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


def newcomers_state(newcomers: Newcomers) -> State:
    return dict(vars(newcomers))


def read_newcomers(section: Section, n_outputs: int) -> Newcomers:
    keys = section.array("keys", np.uint64, None)
    slots = section.indices("slots", np.int64, below=len(keys))
    section.require(len(slots) == len(keys), "needs a slot for each key")
    return Newcomers(keys, slots, section.array("weights", np.float64, len(keys), n_outputs))
