"""The baselines' states in the model file."""

import numpy as np

from gbcent.baselines.encoded_trees import Embedded, EncodedTrees, OneHot
from gbcent.baselines.factorization import FactorModel, Scaling
from gbcent.storage import Reader, Writer, gbcent_state, read_gbcent
from nn.dense import Offset
from nn.storage.model import network_state, read_network
from tinygbm.bin import N_BINS
from tinygbm.storage import read_tree_model, tree_model_state
from tinygbm.tabular.storage.section import Section, State


def factor_state(model: FactorModel) -> State:
    scaling = None
    if model.scaling is not None:
        scaling = {"center": model.scaling.center, "spread": model.scaling.spread}
    return network_state(model, Writer) | {"scaling": scaling}


def read_factor_model(section: Section) -> FactorModel:
    model = FactorModel(**read_network(section, Reader(), Offset), scaling=None)
    if not section.is_none("scaling"):
        scaling = section.section("scaling")
        n_numbers = len(model.columns.edges)
        model.scaling = Scaling(
            center=scaling.array("center", np.float64, n_numbers),
            spread=scaling.array("spread", np.float64, n_numbers),
        )
    return model


def encoded_trees_state(model: EncodedTrees) -> State:
    encoder: State
    if isinstance(model.encoder, OneHot):
        fields = [{"ids": ids} for ids in model.encoder.ids]
        encoder = {"kind": "one_hot", "edges": model.encoder.edges, "fields": fields}
    else:
        encoder = {"kind": "embedded", "cat_e": gbcent_state(model.encoder.cat_e)}
    return {"encoder": encoder, "trees": tree_model_state(model.trees)}


def read_encoded_trees(section: Section) -> EncodedTrees:
    trees = read_tree_model(section.section("trees"))
    encoder = section.section("encoder")
    if encoder.text("kind", among=["one_hot", "embedded"]) == "embedded":
        return EncodedTrees(Embedded(read_gbcent(encoder.section("cat_e"))), trees)

    edges = encoder.array("edges", np.float64, None, N_BINS)
    ids = [field.array("ids", np.integer, None) for field in encoder.sections("fields")]
    return EncodedTrees(OneHot(edges, ids), trees)
