"""A forward pass laid open: the array behind each symbol of Eq. 1 to 13.

Scores are in the network's units: log-odds, or for a regressor the standardised target. A variant
gives only the arrays of the parts that it has. With more than two classes, each score has a last
axis for the class.
"""

import numpy as np

from distill.leaf_embedding import embed_rows
from distill.model import DeepGBMModel
from nn import FM, Bags, Layer
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

Arrays = dict[str, Floats]


def trace(model: DeepGBMModel, rows: Rows) -> Arrays:
    network = model.network
    forest = model.teacher.forest
    x = model.features(rows)
    x_of_trees = model.teacher.encoder.transform(rows)  # the same, until an update moves the means
    y_gbdt = model.teacher_scores(x_of_trees)
    by_class = y_gbdt.shape[1:]
    leaves = forest.leaves(x_of_trees).reshape(len(x), forest.n_rounds, *by_class)
    arrays = {"x": x.copy(), "leaves": leaves, "y_gbdt": y_gbdt}
    if network.catnn is not None:
        arrays |= trace_catnn(network.catnn, model.bags(rows))
    if network.gbdt2nn is not None:
        arrays |= trace_gbdt2nn(model, x, x_of_trees)

    arrays["w"] = network.w.value.copy()
    arrays["raw"] = network(model.inputs_from(x, rows)).astype(np.float64)
    arrays["y_hat"] = model.scale.to_mean(model.scale.from_network(arrays["raw"]))
    return arrays


def trace_catnn(catnn: Layer, bags: Bags) -> Arrays:
    """Eq. 1 to 4. Of a CatNN that is not the paper's, only the output is known."""
    match catnn:
        case FM(linear=Layer() as linear, embedding=Layer() as table, terms=[pairs, deep]):
            embeddings = table(bags)
            y_linear = linear(bags)
            y_fm = y_linear + pairs(embeddings).reshape(y_linear.shape)
            y_deep = deep(embeddings).reshape(y_linear.shape)
            y_cat = y_fm + y_deep
            return {"embeddings": embeddings, "y_fm": y_fm, "y_deep": y_deep, "y_cat": y_cat}
    return {"y_cat": catnn(bags)}


def trace_gbdt2nn(model: DeepGBMModel, x: Floats, x_of_trees: Floats) -> Arrays:
    """Eq. 9 to 12. The second axis of each array is the group."""
    gbdt2nn = model.network.gbdt2nn
    assert gbdt2nn is not None

    by_group = []
    for j, group in enumerate(model.groups):
        trees = model.teacher.forest.of_rounds(group.trees)
        leaf_embedding = model.leaf_embeddings[j]
        G = embed_rows(leaf_embedding, trees, x_of_trees)
        y_group, cache = gbdt2nn.groups[j].forward(x)
        by_group.append(
            {
                "tree_sums": trees.scores(x_of_trees).T.reshape(y_group.shape) / model.scale.spread,
                "leaf_embeddings": G,
                "embedded_sums": leaf_embedding.readout(G).reshape(y_group.shape),
                "predicted_embeddings": cache.embedding,
                "y_groups": y_group,
            }
        )

    arrays = {}
    for name in by_group[0]:
        arrays[name] = np.stack([of_group[name] for of_group in by_group], axis=1)
    arrays["y_gbdt2nn"] = gbdt2nn.start + arrays["y_groups"].sum(axis=1)
    return arrays
