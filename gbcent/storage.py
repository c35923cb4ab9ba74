"""A GB-CENT's state in the model file."""

from typing import Any

import numpy as np

from gbcent.cat_e import Factor
from gbcent.cat_nt import CategoryTrees
from gbcent.model import GBCENTModel
from nn.dense import Offset
from nn.storage.layers import LayerReader, LayerWriter
from nn.storage.model import network_state, read_network
from tinygbm.storage import forest_state, read_forest
from tinygbm.tabular.storage.section import Section, State


def gbcent_state(model: GBCENTModel) -> State:
    trees = None
    if model.trees is not None:
        trees = {"forest": forest_state(model.trees.forest), "categories": model.trees.categories}
    return network_state(model, Writer) | {"trees": trees}


def read_gbcent(section: Section) -> GBCENTModel:
    model = GBCENTModel(**read_network(section, Reader(), Offset))
    if not section.is_none("trees"):
        trees = section.section("trees")
        forest = read_forest(trees.section("forest"))
        categories = trees.indices("categories", np.int64, below=1 + model.columns.n_used)
        trees.require(len(categories) == forest.n_trees, "needs a category for each tree")
        model.trees = CategoryTrees(forest, categories)
    return model


class Writer(LayerWriter):
    def layer(self, layer: Any) -> State:
        if type(layer) is Factor:
            return {"kind": "factor", "user": layer.user_fields, "item": layer.item_fields}
        return super().layer(layer)


class Reader(LayerReader):
    def build(self, kind: str, section: Section) -> Any:
        if kind == "factor":
            return Factor(section.items("user", int), section.items("item", int))
        return super().build(kind, section)
