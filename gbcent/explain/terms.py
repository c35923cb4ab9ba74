"""A row's raw score as a sum. GB-CENT adds up its parts, so this is exact."""

import numpy as np

from gbcent.explain.categories import ALL_ROWS
from gbcent.model import GBCENTModel
from gbcent.parts import baseline, parts_of
from nn.training.model import SCORED_AT_ONCE
from tinygbm.explain.columns import BASELINE
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Name, Rows


def term_names(fields: list[Name]) -> list[str]:
    """The columns of `terms`."""
    biases = [f"bias: {name}" for name in fields]
    trees = [f"tree: {name}" for name in [ALL_ROWS, *fields]]
    return [BASELINE, *biases, "factor", *trees]


def terms(model: GBCENTModel, rows: Rows) -> Floats:
    """The baseline, each field's bias, the factor term, the tree of all rows, each field's tree."""
    bags = model.bags(rows)
    n_rows, n_fields = bags.shape

    biases = np.zeros((n_rows, n_fields))
    factor = np.zeros(n_rows)
    parts = parts_of(model)
    if parts is not None:
        for start in range(0, n_rows, SCORED_AT_ONCE):
            some = slice(start, start + SCORED_AT_ONCE)
            their_bags = bags[some]
            biases[some] = parts.biases(their_bags)
            factor[some] = parts.factor(parts.embedding(their_bags)).ravel()

    trees = model.cat_nt_terms(bags, rows.numbers)
    baselines = np.full(n_rows, baseline(model))
    spread = model.scale.spread
    return np.column_stack([baselines, spread * biases, spread * factor, trees])
