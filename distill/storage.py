"""A DeepGBM's state in the model file."""

from typing import Any

import numpy as np

import nn
from distill import authors, deepgbm, gbdt2nn, inputs, leaf_embedding
from distill.baselines.with_trees import TreesWithCatNN
from distill.groups import Group
from distill.model import N_TYPICAL, DeepGBMModel, LastChange, StageResult
from nn.storage.layers import LayerReader, LayerWriter
from nn.storage.model import network_state, read_network, read_start
from tinygbm.storage import read_tree_model, tree_model_state
from tinygbm.tabular.storage.rows import read_rows, rows_state
from tinygbm.tabular.storage.section import Section, State
from tinygbm.update_storage import read_statistics, statistics_state

# The arrays of an `Inputs` layer, by their names in the file, in the order of its recipe.
RECIPE_ARRAYS = ("center", "slope", "low", "high", "missing")


def deepgbm_state(model: DeepGBMModel) -> State:
    writer = Writer(moments={})
    groups = [
        {"trees": group.trees, "features": group.features, "embedding": writer.layer(embedding)}
        for group, embedding in zip(model.groups, model.leaf_embeddings, strict=True)
    ]
    measures = [[stage.loss, stage.score, stage.fidelity] for stage in model.stages]
    return network_state(model, Writer) | {
        "teacher": tree_model_state(model.teacher),
        "groups": groups,
        "last_change": model.last_change and model.last_change._asdict(),
        "typical": rows_state(model.typical),
        "statistics": None if model.statistics is None else statistics_state(model.statistics),
        "stages": {
            "names": [stage.stage for stage in model.stages],
            "measures": np.array(measures, np.float64).reshape(len(measures), 3),
        },
    }


def read_deepgbm(section: Section) -> DeepGBMModel:
    reader = Reader()
    shared = read_network(section, reader, deepgbm.DeepGBMNetwork)
    students = shared["network"].gbdt2nn
    teacher = read_tree_model(section.section("teacher"))

    groups = []
    leaf_embeddings = []
    for group in section.sections("groups"):
        trees = group.indices("trees", np.integer, below=teacher.forest.n_rounds)
        features = group.indices("features", np.integer, below=len(teacher.forest.edges))
        groups.append(Group(trees, features))
        embedding = reader.layer(group.section("embedding"), leaf_embedding.LeafEmbedding)
        embedded = leaf_embedding.distinct_trees(teacher.forest.of_rounds(trees))
        n_leaves = leaf_embedding.leaves_per_tree(embedded).sum()
        group.require(len(embedding.H.table.value) == n_leaves, "needs a vector for each leaf")
        leaf_embeddings.append(embedding)
    n_students = 0 if students is None else len(students.groups)
    section.require(len(groups) == n_students, "needs a student for each group")

    cls = TreesWithCatNN if students is None else DeepGBMModel
    typical = read_rows(section.section("typical"))
    section.require(len(typical) == N_TYPICAL, "has the wrong number of typical rows")
    model = cls(
        **shared,
        teacher=teacher,
        groups=groups,
        leaf_embeddings=leaf_embeddings,
        stages=_read_stages(section.section("stages")),
        typical=typical,
    )
    if not section.is_none("statistics"):
        model.statistics = read_statistics(section.section("statistics"), teacher.encoder)
    if not section.is_none("last_change"):
        last = section.section("last_change")
        change = last.array("change", np.floating, len(model.dense_weights()))
        votes = last.array("votes", np.float64, 2)
        model.last_change = LastChange(change, last.number("share"), votes)
    return model


def _read_stages(section: Section) -> list[StageResult]:
    names = section.items("names", str)
    measures = section.array("measures", np.float64, len(names), 3).tolist()
    return [StageResult(name, *measured) for name, measured in zip(names, measures, strict=True)]


class Writer(LayerWriter):
    def layer(self, layer: Any) -> State:
        match type(layer):
            case inputs.Inputs:
                recipe = dict(zip(RECIPE_ARRAYS, layer.recipe, strict=True))
                return {"kind": "inputs", "features": layer.features, **recipe}
            case leaf_embedding.LeafEmbedding:
                return {
                    "kind": "leaf_embedding",
                    "leaves": self.parameter(layer.H.table),
                    "readout": self.layer(layer.readout),
                }
            case gbdt2nn.GroupNetwork:
                own_inputs, dropout, network = layer.body.layers
                return {
                    "kind": "group",
                    "inputs": self.layer(own_inputs),
                    "dropout": dropout.rate,
                    "network": self.layer(network),
                    "fixed_readout": not layer.readout.weight.trainable,
                    "readout": self.layer(layer.readout),
                }
            case gbdt2nn.GBDT2NN:
                groups = [self.layer(group) for group in layer.groups]
                return {"kind": "gbdt2nn", "groups": groups, "start": np.atleast_1d(layer.start)}
            case deepgbm.DeepGBMNetwork:
                return {
                    "kind": "deepgbm",
                    "gbdt2nn": self.optional(layer.gbdt2nn),
                    "catnn": self.optional(layer.catnn),
                    "w": self.parameter(layer.w),
                }
        return super().layer(layer)


class Reader(LayerReader):
    def build(self, kind: str, section: Section) -> Any:
        match kind:
            case "inputs":
                return self._inputs(section)
            case "leaf_embedding":
                return self._leaf_embedding(section)
            case "group":
                return self._group(section)
            case "gbdt2nn":
                groups = self.layers(section, "groups", gbdt2nn.GroupNetwork)
                return gbdt2nn.GBDT2NN(groups, read_start(section))
            case "deepgbm":
                return self._deepgbm(section)
        return super().build(kind, section)

    def _inputs(self, section: Section) -> inputs.Inputs:
        features = section.indices("features", np.int64, below=np.inf)  # `forward` checks the top
        recipes = np.zeros(len(features), inputs.INPUT)
        recipes["feature"] = features
        for name, field in zip(RECIPE_ARRAYS, inputs.RECIPE_NUMBERS, strict=True):
            recipes[field] = section.array(name, np.float64, len(features))
        return inputs.Inputs(recipes, features)

    def _leaf_embedding(self, section: Section) -> leaf_embedding.LeafEmbedding:
        readout = self.layer(section.section("readout"), nn.Dense)
        dim = len(readout.weight.value)
        layer = leaf_embedding.LeafEmbedding(n_leaves=0, n_trees=1, dim=dim, rng=self.rng)
        layer.H.table = self.parameter(section.section("leaves"), None, dim)
        layer.readout.weight = readout.weight
        layer.readout.bias = readout.bias
        return layer

    def _group(self, section: Section) -> gbdt2nn.GroupNetwork:
        network = self.layer(section.section("network"), nn.Layer)
        readout = self.layer(section.section("readout"), nn.Dense)
        section.require(readout.input_gradient, "needs a read-out that passes its gradient on")
        if section.flag("fixed_readout"):
            authors.freeze(readout)
        return gbdt2nn.GroupNetwork(
            inputs=self.layer(section.section("inputs"), inputs.Inputs),
            hidden=(),
            readout=readout,
            dropout=section.number("dropout"),
            rng=self.rng,
            make_network=lambda widths, rng: network,
        )

    def _deepgbm(self, section: Section) -> deepgbm.DeepGBMNetwork:
        students = self.optional(section, "gbdt2nn", gbdt2nn.GBDT2NN)
        catnn = self.optional(section, "catnn", nn.Layer)
        layer = deepgbm.DeepGBMNetwork(students, catnn, w2=0.0)
        layer.w = self.parameter(section.section("w"), 2)
        return layer
