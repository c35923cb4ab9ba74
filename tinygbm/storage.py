"""A GBDT's state in the model file."""

import numpy as np

from tinygbm.bin import N_BINS
from tinygbm.categories.encodings import Encoder, Evidence, Lookup, n_memories
from tinygbm.categories.keys import KINDS_OF_PART, KeyMaker, Part
from tinygbm.departures.pairs import Pair
from tinygbm.model import TreeModel
from tinygbm.predict import Forest
from tinygbm.runtime import Ints, Records
from tinygbm.tabular.links import TO_MEAN
from tinygbm.tabular.storage.ledger import ledger_state, read_ledger
from tinygbm.tabular.storage.older.one_class import OneClassModel
from tinygbm.tabular.storage.section import Section, State
from tinygbm.tree import LEAF, NODE
from tinygbm.update_storage import (
    newcomers_state,
    read_newcomers,
    read_statistics,
    statistics_state,
)

MAX_NODES = 2**16  # in one tree

# The arrays that describe the nodes, by their names in the file, and the field of NODE for each.
NODE_ARRAYS = {
    "feature": "feature",
    "bin": "bin",
    "missing_left": "missing_left",
    "left": "left",
    "leaf": "leaf",
    "count": "count",
    "gain": "gain",
    "value": "value",
}


def tree_model_state(model: TreeModel) -> State:
    one_of = None
    if isinstance(model, OneClassModel):
        one_of = {"forest": forest_state(model.whole), "output": model.output}
    return {
        "encoder": {
            "coarse_edges": model.encoder.key_maker.coarse_edges,
            "lookups": [_lookup_state(lookup) for lookup in model.encoder.lookups],
            "pairs": [
                {"first": pair.first, "second": pair.second, "weight": pair.weight}
                for pair in model.encoder.pairs
            ],
            "evidence": _evidence_state(model.encoder.evidence),
        },
        "forest": forest_state(model.forest),
        "link": model.link,
        "learning_rate": model.learning_rate,
        "mean_weight": model.mean_weight,
        "ledger": model.ledger and ledger_state(model.ledger),
        "statistics": model.statistics and statistics_state(model.statistics),
        "newcomers": model.newcomers and newcomers_state(model.newcomers),
        "one_of": one_of,
    }


def read_tree_model(section: Section) -> TreeModel:
    encoder = section.section("encoder")
    key_maker = KeyMaker(encoder.array("coarse_edges", np.float64, None, N_BINS))
    lookups = [_read_lookup(lookup) for lookup in encoder.sections("lookups")]
    pairs = [
        Pair(pair.whole("first"), pair.whole("second"), pair.number("weight"))
        for pair in encoder.sections("pairs")
    ]
    evidence = None
    if not encoder.is_none("evidence"):
        evidence = _read_evidence(encoder.section("evidence"), lookups)
    model = TreeModel(
        Encoder(key_maker, lookups, pairs, evidence),
        read_forest(section.section("forest")),
        section.text("link", among=TO_MEAN),
        section.number("learning_rate"),
    )
    if not section.is_none("mean_weight"):
        model.mean_weight = section.number("mean_weight")
    if not section.is_none("ledger"):
        model.ledger = read_ledger(section.section("ledger"))
    if not section.is_none("statistics"):
        model.statistics = read_statistics(section.section("statistics"), model.encoder)
    if not section.is_none("newcomers"):
        model.newcomers = read_newcomers(section.section("newcomers"), len(model.forest.start))
    if section.is_none("one_of"):
        return model
    one_of = section.section("one_of")
    whole = read_forest(one_of.section("forest"))
    output = one_of.whole("output")
    one_of.require(output < len(whole.start), "names a class that it lacks")
    return OneClassModel(**vars(model), whole=whole, output=output)


def _lookup_state(lookup: Lookup) -> State:
    return {
        "parts": [{"kind": part.kind, "column": part.column} for part in lookup.combination],
        "names": lookup.names,
        "keys": lookup.keys,
        "features": lookup.features,
    }


def _read_lookup(section: Section) -> Lookup:
    combination = tuple(
        Part(part.text("kind", among=KINDS_OF_PART), part.whole("column"))
        for part in section.sections("parts")
    )
    names = section.items("names", str)
    keys = section.array("keys", np.uint64, None)
    features = section.array("features", np.float64, len(names), len(keys) + 1)
    return Lookup(combination, names, keys, features)


def _evidence_state(evidence: Evidence | None) -> State | None:
    if evidence is None:
        return None
    return {
        "lookups": [{"weights": weights} for weights in evidence.weights],
        "n_rows": evidence.n_rows,
        "mean_weight": evidence.mean_weight,
        "level": evidence.level,
        "codes": evidence.codes,
    }


def _read_evidence(section: Section, lookups: list[Lookup]) -> Evidence:
    sections = section.sections("lookups")
    section.require(len(sections) == len(lookups), "needs weights for each of the lookups")
    weights = [
        saved.array("weights", np.float64, n_memories(lookup.names), len(lookup.keys) + 1)
        for saved, lookup in zip(sections, lookups, strict=True)
    ]
    codes = section.array("codes", np.float64, None, None)
    return Evidence(
        weights,
        n_rows=section.whole("n_rows", low=1),
        mean_weight=section.number("mean_weight"),
        level=section.array("level", np.float64, len(codes)),
        codes=codes,
    )


def forest_state(forest: Forest) -> State:
    return {
        "edges": forest.edges,
        "nodes": {name: forest.nodes[field] for name, field in NODE_ARRAYS.items()},
        "roots": forest.roots,
        "start": forest.start,
    }


def read_forest(section: Section) -> Forest:
    edges = section.array("edges", np.float64, None, N_BINS)
    start = section.array("start", np.float64, None)
    section.require(len(start) > 0, "has no starting score")

    arrays = section.section("nodes")
    n_nodes = len(arrays.indices("feature", np.int32, below=len(edges), low=LEAF))
    nodes = np.zeros(n_nodes, NODE)
    for name, field in NODE_ARRAYS.items():
        nodes[field] = arrays.array(name, NODE[field], n_nodes)

    roots = section.indices("roots", np.int64, below=n_nodes + 1)
    section.require(_are_trees(nodes, roots), "has a path that leaves its tree, or never ends")
    return Forest(edges, nodes, roots, start)


def _are_trees(nodes: Records, roots: Ints) -> bool:
    """Compiled code follows the paths without looking, so they are all checked here."""
    if len(roots) == 0 or roots[0] != 0 or roots[-1] != len(nodes):
        return False
    sizes = np.diff(roots)
    if (sizes < 1).any() or (sizes > MAX_NODES).any():
        return False

    splits = np.flatnonzero(nodes["feature"] != LEAF)
    tree_of_split = np.repeat(np.arange(len(sizes)), sizes)[splits]
    left = roots[tree_of_split] + nodes["left"][splits]
    right = left + 1
    lies_further_on = (left > splits) & (right < roots[tree_of_split + 1])

    reached = np.sort(np.concatenate([roots[:-1], left, right]))
    each_is_reached_once = np.array_equal(reached, np.arange(len(nodes)))
    return bool(lies_further_on.all() and each_is_reached_once)
