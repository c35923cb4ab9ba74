"""From a file of version 1 to the state that version 2 would hold. Plain data in and out.

Version 1 wrote each object as {"class": name, "attributes": {…}}, with the names that the code had
at the time. Those names live on here, and nowhere else. Plain values have the same form in both.
"""

import re
from typing import Any

import numpy as np

from tinygbm.tabular.storage.section import Refusal, State

SHARED = "categorical ordinal multi_valued validation validation_fraction refit random_state "
SHARED += "n_jobs verbose "
NETWORK = SHARED + "epochs patience batch_size learning_rate embedding_learning_rate weight_decay "
NETWORK += "id_prior average_weights update_rate max_ids "
FACTORS = NETWORK + "user item n_factors optimizer bias_prior newcomer_epochs variant "

# The parameters that each family had.
PARAMETERS = {
    "GBDT": SHARED
    + "loss n_estimators learning_rate num_leaves max_depth min_child_samples min_child_weight "
    + "reg_lambda gamma max_bin subsample colsample_bytree early_stopping_rounds "
    + "category_encoding n_combinations",
    "DeepGBM": NETWORK
    + "variant teacher n_groups grouping n_top_features leaf_embedding_dim gbdt2nn_hidden "
    + "catnn_hidden embedding_dim catnn_bins beta beta_decay beta_decay_epochs catnn_weight "
    + "n_ramps input_dropout",
    "CatNN": NETWORK + "architecture embedding_dim hidden n_bins",
    "GBCENT": FACTORS
    + "min_tree_support min_tree_gain min_node_split max_tree_depth min_child_samples "
    + "tree_shrinkage reg_lambda",
    "Factorization": FACTORS + "n_bins",
    "EncodedGBDT": SHARED + "variant user item max_one_hot n_estimators learning_rate",
}
# Those that came later, with the values under which a family fits as it did.
LATER_PARAMETERS: dict[str, State] = {
    "GBDT": {
        "alpha": 0.5,
        "huber_delta": None,
        "tweedie_power": 1.5,
        "monotone_constraints": None,
        "n_thresholds": 0,
        "n_pairs": 0,
        "shared_splits": False,
    },
    "DeepGBM": {
        "made_up_rows": 0,
        "min_beta": 0.0,
        "batch_norm": False,
        "fixed_readout": False,
        "catnn_dropout": 0.0,
        "update_steps": 0,
        "update_share": 1.0,
        "update_statistics": False,
    },
    "CatNN": {"dropout": 0.0, "batch_norm": False},
}
OF_EVERY_NETWORK = "scale ids network optimizer batch_size n_updates"
NO_EDGES = np.empty((0, 256))
N_TYPICAL = 128
HUGE = 1e100
UNSEEN = -1

Moments = dict[str, Any]  # the optimiser's, by the path of attributes that led to the parameter


def convert(document: State) -> State:
    return document | {"version": 2, "estimator": _estimator(document["estimator"])}


def _attributes(old: State, cls: str, names: str) -> State:
    """The attributes of an object, which must be of this class and have exactly these."""
    if old["class"] != cls or old.keys() != {"class", "attributes"}:
        raise Refusal(f"it is damaged: a {old['class']} stands where a {cls} belongs")
    odd = set(old["attributes"]) ^ set(names.split())
    if odd:
        raise Refusal(f"it is damaged: its {cls} lacks, or should not have, {min(odd)!r}")
    return old["attributes"]


def _as_dict(old: State) -> dict[Any, Any]:
    return dict(zip(old["keys"], old["values"], strict=True))


# What every estimator has


def _estimator(old: State) -> State:
    name = old["class"]
    family = name.removesuffix("Classifier").removesuffix("Regressor")
    rest = dict(old["attributes"])
    parameters = {key: _parameter(rest.pop(key)) for key in PARAMETERS[family].split()}
    parameters |= LATER_PARAMETERS.get(family, {}) | {"eval_metric": None}
    if name.endswith("Classifier"):
        parameters["class_weight"] = None

    fitted = None
    if "_models" in rest:
        fitted = {
            "reader": _reader(rest.pop("_reader")),
            "classes": rest.pop("classes_", None),
            "class_weights": None,
            "models": [_model(model) for model in rest.pop("_models")],
            "history": _history(rest.pop("_history")),
            "origin": rest.pop("_origin", {"keys": [], "values": []}),  # a teacher had none
        }
    own = [{"name": key, "value": _parameter(value)} for key, value in rest.items()]
    return {"name": name, "subclass": None, "parameters": parameters, "own": own, "fitted": fitted}


def _parameter(old: Any) -> Any:
    if isinstance(old, dict) and "class" in old:
        return {"estimator": _estimator(old)}
    if isinstance(old, str) and re.fullmatch("<.+, not saved>", old):
        return {"not_saved": old}
    return old


def _reader(old: State) -> State:
    reader = _attributes(old, "FrameReader", "names numeric categorical by_name")
    numeric = _as_dict(reader["numeric"])
    categorical = _as_dict(reader["categorical"])
    columns = [
        {
            "name": name,
            "as_number": numeric.get(name),
            "calendar": None,  # a date was only a time
            "as_category": _vocabulary(categorical[name]) if name in categorical else None,
        }
        for name in reader["names"]
    ]
    return {"by_name": reader["by_name"], "columns": columns}


def _vocabulary(old: State) -> State:
    vocabulary = _attributes(old, "Vocabulary", "separator ids")
    values = vocabulary["ids"]["keys"]
    if vocabulary["ids"]["values"] != list(range(len(values))):
        raise Refusal("it is damaged: the ids of a column are not in order")
    return {"separator": vocabulary["separator"], "values": values}


def _history(lines: list[list[Any]]) -> State:
    return {
        "stages": [line[0] for line in lines],
        "steps": np.array([line[1] for line in lines], np.int64),
        "measures": np.array([line[2:] for line in lines], np.float64).reshape(len(lines), 3),
    }


def _model(old: State) -> State:
    converters = {
        "TreeModel": _tree_model,
        "CatNNModel": _catnn_model,
        "DeepGBMModel": _deepgbm_model,
        "GBCENTModel": _gbcent_model,
        "FactorModel": _factor_model,
        "EncodedTrees": _encoded_trees,
    }
    return converters[old["class"]](old)


# Trees


def _tree_model(old: State) -> State:
    model = _attributes(old, "TreeModel", "encoder forest link learning_rate")
    encoder = _attributes(model["encoder"], "Encoder", "key_maker lookups")
    coarse_edges = NO_EDGES
    if encoder["key_maker"] is not None:
        coarse_edges = _attributes(encoder["key_maker"], "KeyMaker", "coarse_edges")["coarse_edges"]
    return {
        "encoder": {
            "coarse_edges": coarse_edges,
            "lookups": [_lookup(lookup) for lookup in encoder["lookups"]],
            "pairs": [],
        },
        "forest": _forest(model["forest"]),
        "link": model["link"],
        "learning_rate": model["learning_rate"],
        "one_of": None,
    }


def _lookup(old: State) -> State:
    lookup = _attributes(old, "Lookup", "combination names keys features")
    parts = [part["tuple"] for part in lookup["combination"]["tuple"]]
    return {
        "parts": [{"kind": kind, "column": column} for kind, column in parts],
        "names": lookup["names"],
        "keys": lookup["keys"],
        "features": lookup["features"],
    }


def _forest(old: State) -> State:
    forest = _attributes(old, "Forest", "edges nodes roots start")
    nodes = forest["nodes"]
    return {
        "edges": forest["edges"],
        "nodes": {name: nodes[name] for name in nodes.dtype.names},
        "roots": forest["roots"],
        "start": forest["start"],
    }


# Networks


def _network_model(model: State, edges: Any) -> State:
    scale = _attributes(model["scale"], "Scale", "link center spread start mean_weight")
    ids = _attributes(model["ids"], "IdTable", "rows counts size")
    optimizer, moments = _optimizer(model["optimizer"])
    network = _layer(model["network"], "", moments)
    if moments:
        raise Refusal(f"it is damaged: no parameter owns the moments of {min(moments)!r}")
    return {
        "loss": {"kind": {"identity": "squared", "logit": "logistic"}[scale["link"]]},
        "scale": {
            "center": scale["center"],
            "spread": scale["spread"],
            "start": np.array([scale["start"]], np.float64),
            "mean_weight": scale["mean_weight"],
            "unmet_classes": [],
        },
        "columns": {
            "edges": edges if len(edges) else NO_EDGES,
            "fields": [{"table_rows": rows} for rows in ids["rows"]],
            "counts": ids["counts"],
            "n_used": ids["size"],
        },
        "network": network,
        "optimizer": optimizer,
        "batch_size": model["batch_size"],
        "n_updates": model["n_updates"],
        "update_scores": np.empty((0, 3)),
    }


def _optimizer(old: State) -> tuple[State, Moments]:
    """The rates are left out: every update sets them from the parameters."""
    shared = "learning_rate row_learning_rate weight_decay moments n_steps"
    if old["class"] == "SGD":
        optimizer = _attributes(old, "SGD", f"{shared} momentum")
        state = {"kind": "sgd", "momentum": optimizer["momentum"]}
    else:
        optimizer = _attributes(old, "AdamW", f"{shared} betas eps")
        beta1, beta2 = optimizer["betas"]["tuple"]
        state = {"kind": "adamw", "beta1": beta1, "beta2": beta2, "eps": optimizer["eps"]}
    state |= {"weight_decay": optimizer["weight_decay"], "n_steps": optimizer["n_steps"]}
    return state, _as_dict(optimizer["moments"])


def _layer(old: State | None, path: str, moments: Moments) -> State | None:
    """`path` is the start of the names under which this layer's moments were kept."""
    if old is None:
        return None
    cls = old["class"]
    layer = old["attributes"]

    def has(names: str) -> None:
        _attributes(old, cls, names)

    def parameter(key: str) -> State:
        values = _attributes(layer[key], "Parameter", "value grad trainable")["value"]
        return {"values": values, "moments": moments.pop(path + key, None)}

    def inner(key: str) -> Any:
        return _layer(layer[key], f"{path}{key}.", moments)

    def inner_list(key: str) -> list[Any]:
        return [_layer(one, f"{path}{key}.{i}.", moments) for i, one in enumerate(layer[key])]

    match cls:
        case "ReLU" | "Pairwise" | "Flatten" | "Product":
            has("")
            return {"kind": cls.lower()}
        case "Dense":
            has("weight bias input_gradient")
            return {
                "kind": "dense",
                "weight": parameter("weight"),
                "bias": parameter("bias"),
                "input_gradient": layer["input_gradient"],
            }
        case "Dropout":
            has("rate")
            return {"kind": "dropout", "rate": layer["rate"]}
        case "Sequential" | "MLP":
            has("layers")
            return {"kind": "sequence", "layers": inner_list("layers")}
        case "Offset":
            has("network")
            return {"kind": "offset", "network": inner("network")}
        case "Embedding":
            has("table scale")
            return {"kind": "embedding", "table": parameter("table"), "scale": layer["scale"]}
        case "Linear":
            has("bias weights")
            table = inner("weights")["table"]
            return {"kind": "linear", "bias": parameter("bias"), "weights": table}
        case "FM":
            has("linear embedding terms")
            return {
                "kind": "fm",
                "linear": inner("linear"),
                "embedding": inner("embedding"),
                "terms": inner_list("terms"),
                "n_outputs": 1,
                "linear_dropout": 0.0,
            }
        case "Factor":
            has("user_fields item_fields")
            return {"kind": "factor", "user": layer["user_fields"], "item": layer["item_fields"]}
        case "Inputs":
            has("features recipe")
            recipe = zip(
                ["center", "slope", "low", "high", "missing"], layer["recipe"], strict=True
            )
            return {"kind": "inputs", "features": layer["features"], **dict(recipe)}
        case "LeafEmbedding":
            has("layers")
            leaves, _, readout = inner_list("layers")
            return {"kind": "leaf_embedding", "leaves": leaves["table"], "readout": readout}
        case "GroupNetwork":
            has("body readout")
            inputs, dropout, network = inner("body")["layers"]
            return {
                "kind": "group",
                "inputs": inputs,
                "dropout": dropout["rate"],
                "network": network,
                "readout": inner("readout"),
                "fixed_readout": False,
            }
        case "GBDT2NN":
            has("groups start")
            start = np.array([layer["start"]], np.float64)
            return {"kind": "gbdt2nn", "groups": inner_list("groups"), "start": start}
        case "DeepGBMNetwork":
            has("gbdt2nn catnn w")
            return {
                "kind": "deepgbm",
                "gbdt2nn": inner("gbdt2nn"),
                "catnn": inner("catnn"),
                "w": parameter("w"),
            }
    raise Refusal(f"it is damaged: it holds a {cls}, which is no layer")


# The two papers, and their baselines


def _catnn_model(old: State) -> State:
    model = _attributes(old, "CatNNModel", f"{OF_EVERY_NETWORK} edges")
    return _network_model(model, model["edges"])


def _deepgbm_model(old: State) -> State:
    names = f"{OF_EVERY_NETWORK} edges variant teacher groups stages"
    model = _attributes(old, "DeepGBMModel", names)
    edges = NO_EDGES if model["variant"] == "gbdt2nn" else model["edges"]
    stages = model["stages"]
    teacher = _tree_model(model["teacher"])
    return _network_model(model, edges) | {
        "teacher": teacher,
        "groups": [_group(group) for group in model["groups"]],
        "last_change": None,
        "typical": _typical_rows(teacher),
        "statistics": None,
        "stages": {
            "names": [stage[0] for stage in stages],
            "measures": np.array([stage[1:] for stage in stages], np.float64),
        },
    }


def _typical_rows(teacher: State) -> State:
    """Version 1 kept none. We draw them from the trees' thresholds, and the ids that they know."""
    rng = np.random.default_rng(0)
    lookups = teacher["encoder"]["lookups"]
    all_edges = teacher["forest"]["edges"]
    n_numbers = len(all_edges) - sum(len(lookup["names"]) for lookup in lookups)

    numbers = np.zeros((N_TYPICAL, n_numbers))
    for column, edges in zip(numbers.T, all_edges, strict=False):
        thresholds = edges[np.abs(edges) < HUGE]
        if len(thresholds):  # a value just above the last threshold stands for the last bin
            values = np.append(thresholds, np.nextafter(thresholds.max(), np.inf))
            column[:] = rng.choice(values, N_TYPICAL)

    fields = []
    for lookup in lookups:
        if len(lookup["parts"]) == 1:
            known = lookup["keys"].astype(np.int64) if len(lookup["keys"]) else [UNSEEN]
            ids = rng.choice(known, N_TYPICAL)
            fields.append({"ids": ids, "sizes": np.ones_like(ids), "multi_valued": False})
    return {"numbers": numbers, "fields": fields}


def _group(old: State) -> State:
    group = _attributes(old, "Group", "trees features embedding")
    embedding = _layer(group["embedding"], "", {})
    return {"trees": group["trees"], "features": group["features"], "embedding": embedding}


def _gbcent_model(old: State) -> State:
    model = _attributes(old, "GBCENTModel", f"{OF_EVERY_NETWORK} trees")
    trees = None
    if model["trees"] is not None:  # `tree_of` follows from `categories`
        old_trees = _attributes(model["trees"], "CategoryTrees", "forest categories tree_of")
        trees = {"forest": _forest(old_trees["forest"]), "categories": old_trees["categories"]}
    return _network_model(model, NO_EDGES) | {"trees": trees}


def _factor_model(old: State) -> State:
    model = _attributes(old, "FactorModel", f"{OF_EVERY_NETWORK} edges scaling")
    scaling = None
    if model["scaling"] is not None:
        center, spread = model["scaling"]
        scaling = {"center": center, "spread": spread}
    return _network_model(model, model["edges"]) | {"scaling": scaling}


def _encoded_trees(old: State) -> State:
    model = _attributes(old, "EncodedTrees", "encoder trees link")
    if model["encoder"]["class"] == "OneHot":
        one_hot = _attributes(model["encoder"], "OneHot", "edges ids")
        fields = [{"ids": ids} for ids in one_hot["ids"]]
        encoder = {"kind": "one_hot", "edges": one_hot["edges"], "fields": fields}
    else:
        cat_e = _attributes(model["encoder"], "Embedded", "model")["model"]
        encoder = {"kind": "embedded", "cat_e": _gbcent_model(cat_e)}
    return {"encoder": encoder, "trees": _tree_model(model["trees"])}
