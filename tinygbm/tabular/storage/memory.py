"""The state of what an estimator remembers for its updates."""

import numpy as np

from tinygbm.tabular.storage.section import Section, State
from tinygbm.tabular.updating.memory import Memory, UpdateScore
from tinygbm.tabular.updating.repeats import Fingerprints
from tinygbm.tabular.updating.targets import N_SYMPTOMS, UsualTargets


def memory_state(memory: Memory, n_models: int) -> State:
    fingerprints = memory.fingerprints
    targets = memory.targets
    return {
        "fingerprints": [{"sorted": prints} for prints in fingerprints.lists],
        "twin_chance": fingerprints.twin_chance,
        "n_measured": fingerprints.n_measured,
        "targets": targets.sample,
        "low_high_last": np.array([targets.low, targets.high, targets.last]),
        "suspicion": targets.carried,
        "in_time_order": memory.in_time_order,
        "time_feature": memory.time_feature,
        "scores": np.array(memory.scores, np.float64).reshape(-1, n_models, 3),
    }


def read_memory(section: Section, n_models: int) -> Memory:
    lists = [part.array("sorted", np.uint64, None) for part in section.sections("fingerprints")]
    section.require(all(map(len, lists)), "has an empty list of fingerprints")
    twin_chance = section.number("twin_chance")
    fingerprints = Fingerprints(tuple(lists), twin_chance, section.whole("n_measured"))

    low, high, last = section.array("low_high_last", np.float64, 3).tolist()
    sample = section.array("targets", np.float64, None)
    suspicion = section.array("suspicion", np.float64, N_SYMPTOMS)

    table = section.array("scores", np.float64, None, n_models, 3)
    section.require(np.isfinite(table[..., 0]).all(), "needs the number of rows of each update")
    scores = [
        [UpdateScore(int(n_rows), loss, score) for n_rows, loss, score in line]
        for line in table.tolist()
    ]
    memory = Memory(fingerprints, UsualTargets(sample, low, high, suspicion, last), scores=scores)
    memory.in_time_order = section.flag("in_time_order")
    if not section.is_none("time_feature"):
        memory.time_feature = section.whole("time_feature")
    return memory
