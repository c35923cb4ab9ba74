"""What the updates leave in a model, as the model file holds it."""

import numpy as np

from tinygbm.categories.encodings import Encoder
from tinygbm.categories.running import RunningStatistics
from tinygbm.departures.newcomers import Newcomers
from tinygbm.evidence import Ledger, Record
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


def ledger_state(ledger: Ledger) -> State:
    return vars(ledger) | {"record": np.array(ledger.record)}


def read_ledger(section: Section) -> Ledger:
    evidence = section.array("evidence", np.float64, None)
    section.require((evidence > 0).all(), "needs evidence above 0")
    return Ledger(
        evidence,
        lead=section.array("lead", np.float64, len(evidence)),
        n_terms=section.whole("n_terms", low=1),
        n_rows=section.whole("n_rows", low=1),
        record=read_record(section),
        usual_h=section.array("usual_h", np.float64, 2),
    )


def read_record(section: Section) -> Record:
    return Record(*section.array("record", np.float64, len(Record._fields)).tolist())


def newcomers_state(newcomers: Newcomers) -> State:
    return dict(vars(newcomers))


def read_newcomers(section: Section, n_outputs: int) -> Newcomers:
    keys = section.array("keys", np.uint64, None)
    slots = section.indices("slots", np.int64, below=len(keys))
    section.require(len(slots) == len(keys), "needs a slot for each key")
    return Newcomers(keys, slots, section.array("weights", np.float64, len(keys), n_outputs))
