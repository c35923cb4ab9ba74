"""The state that every network model has in the model file."""

from typing import Any

import numpy as np

import nn
from nn.optimizers import Optimizer
from nn.storage.layers import LayerReader, LayerWriter, Moments
from nn.training.id_columns import N_BINS, IdColumns
from nn.training.model import NetworkModel, Scout
from nn.training.scale import Scale
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import UNSEEN
from tinygbm.tabular.storage.ledger import ledger_state, read_ledger, read_record
from tinygbm.tabular.storage.section import Section, State
from tinygbm.tabular.storage.values import no_form


def network_state(model: NetworkModel, writer_class: type[LayerWriter] = LayerWriter) -> State:
    parameters = model.network.parameters()
    moments = {parameters[name]: array for name, array in model.optimizer.moments.items()}
    writer = writer_class(moments)
    scale = model.scale
    columns = model.columns
    return {
        "loss": writer.layer(scale.loss),
        "scale": {
            "center": scale.center,
            "spread": scale.spread,
            "start": np.atleast_1d(scale.start),
            "mean_weight": scale.mean_weight,
            "unmet_classes": list(scale.unmet_classes),
            "n_rows": scale.n_rows,
        },
        "columns": {
            "edges": columns.edges,
            "fields": [{"table_rows": table_rows} for table_rows in columns.table_rows],
            "counts": columns.counts,
            "n_used": columns.n_used,
        },
        "network": writer.layer(model.network),
        "optimizer": _optimizer_state(model.optimizer),
        "batch_size": model.batch_size,
        "n_updates": model.n_updates,
        "scout": model.scout and model.scout._asdict() | {"record": np.array(model.scout.record)},
        "ledger": model.ledger and ledger_state(model.ledger),
    }


def read_network(section: Section, reader: LayerReader, wanted: type[nn.Layer]) -> dict[str, Any]:
    """The arguments of a `NetworkModel`, whose network must be of the class `wanted`."""
    network = reader.layer(section.section("network"), wanted)
    loss = reader.layer(section.section("loss"), nn.Loss)
    model = NetworkModel(
        network=network,
        scale=_read_scale(section.section("scale"), loss),
        columns=_read_columns(section.section("columns")),
        optimizer=_read_optimizer(section.section("optimizer"), network, reader.moments),
        batch_size=section.whole("batch_size", low=1),
        n_updates=section.whole("n_updates"),
    )
    if not section.is_none("scout"):
        scout = section.section("scout")
        lead = scout.array("lead", np.floating, len(model.dense_weights()))
        model.scout = Scout(lead, scout.whole("n_fitted_ids"), read_record(scout))
    if not section.is_none("ledger"):
        model.ledger = read_ledger(section.section("ledger"))
    for embedding in model.tables().values():
        has_every_id = len(embedding.table.value) >= model.columns.n_used
        section.require(has_every_id, "has a table with too few rows")
    return vars(model)


def read_start(section: Section) -> float | Floats:
    """One score, or one for each class."""
    start = section.array("start", np.float64, None)
    section.require(len(start) > 0 and np.isfinite(start).all(), "has no starting score")
    return float(start[0]) if len(start) == 1 else start


def _read_scale(section: Section, loss: nn.Loss) -> Scale:
    scale = Scale(
        loss,
        center=section.number("center"),
        spread=section.number("spread"),
        start=read_start(section),
        mean_weight=section.number("mean_weight"),
        unmet_classes=tuple(section.items("unmet_classes", int)),
        n_rows=section.whole("n_rows", low=1),
    )
    section.require(scale.spread > 0 and scale.mean_weight > 0, "must be positive")
    return scale


def _read_columns(section: Section) -> IdColumns:
    counts = section.array("counts", np.float64, None)
    n_used = section.whole("n_used")
    section.require(n_used <= len(counts), "has too few counts")
    table_rows = [
        field.indices("table_rows", np.int32, below=n_used, low=UNSEEN)
        for field in section.sections("fields")
    ]
    edges = section.array("edges", np.float64, None, N_BINS)
    return IdColumns(edges, table_rows, counts, n_used)


def _optimizer_state(optimizer: Optimizer) -> State:
    """The learning rates are left out: every update sets them from the estimator's parameters."""
    shared = {"weight_decay": optimizer.weight_decay, "n_steps": optimizer.n_steps}
    if type(optimizer) is nn.SGD:
        return {"kind": "sgd", "momentum": optimizer.momentum, **shared}
    if type(optimizer) is nn.AdamW:
        beta1, beta2 = optimizer.betas
        return {"kind": "adamw", "beta1": beta1, "beta2": beta2, "eps": optimizer.eps, **shared}
    return no_form(optimizer)


def _read_optimizer(section: Section, network: nn.Layer, moments: Moments) -> Optimizer:
    optimizer: Optimizer
    weight_decay = section.number("weight_decay")
    if section.text("kind", among=["sgd", "adamw"]) == "sgd":
        optimizer = nn.SGD(0.0, section.number("momentum"), weight_decay)
    else:
        betas = (section.number("beta1"), section.number("beta2"))
        section.require(all(0 <= beta < 1 for beta in betas), "needs betas in [0, 1)")
        optimizer = nn.AdamW(0.0, betas, section.number("eps"), weight_decay)
    optimizer.n_steps = section.whole("n_steps")

    for name, parameter in network.parameters().items():
        if parameter in moments:
            fits = _moments_fit(moments[parameter].shape, parameter, optimizer.n_moments)
            section.require(fits, "has moments that do not fit their parameter")
            optimizer.moments[name] = moments[parameter]
    return optimizer


def _moments_fit(shape: tuple[int, ...], parameter: nn.Parameter, n_moments: int) -> bool:
    """They are one long row, or a row for each of a table's first rows."""
    if shape == (1, n_moments * parameter.value.size):
        return True
    if parameter.value.ndim != 2:
        return False
    n_rows, dim = parameter.value.shape
    return shape[0] <= n_rows and shape[1] == n_moments * dim
