"""From a file of version 2 to the state that version 3 would hold. Plain data in and out.

- DeepGBM no longer has the parameters `average_memory` and `update_steps`.
- How much each category's rows weighed is now kept by the trees' encoder, as its `evidence`.
  Before, only a DeepGBM knew it, among its `statistics`.
- Each column now has a schema. Before, only the command knew a column's spelling, in `origin`.
- An estimator may now have a trend, and what it needs for intervals.
- The scores of the updates are now in the estimator's `memory`, and no longer in its models.
- An update now leaves other things in a model. A DeepGBM's last change is final.
- A ranker now knows when each pair was clicked, weighs its side columns, and bins its numbers.
"""

from typing import Any

import numpy as np

from tinygbm.tabular.storage.section import State
from tinygbm.tabular.storage.values import read_value, value_state

NOTHING_KNOWN = [1.0, 0.5, -np.inf, np.inf, 0.0, 0.0, 0.0, 1.0]  # see `drift.Usual`
SOME_ROWS = 1000  # the size of a fit of which nothing else tells it


def convert(document: State) -> State:
    return document | {"version": 3, "estimator": _converted(document["estimator"])}


def _converted(old: Any) -> Any:
    """The parts that change may lie at any depth, as a teacher's do. Each is known by its keys."""
    if isinstance(old, list):
        return [_converted(item) for item in old]
    if not isinstance(old, dict):
        return old

    new = {key: _converted(item) for key, item in old.items()}
    if "parameters" in new:  # an estimator
        new["parameters"].pop("average_memory", None)
        new["parameters"].pop("update_steps", None)
    if "reader" in new:  # a fitted estimator
        origin = read_value(new["origin"])
        new["reader"] = _with_schemas(new["reader"], origin)
        new["origin"] = value_state(origin)
        new |= {"trend": None, "intervals": None, "memory": _memory(old["models"])}
    if "one_of" in new:  # a GBDT
        new |= {"mean_weight": None, "ledger": None, "statistics": None, "newcomers": None}
    if "update_scores" in new:  # a network
        del new["update_scores"]
        new |= {"scout": None, "ledger": None}
        ids = new["columns"]
        n_rows = ids["counts"].sum() / max(len(ids["fields"]), 1)
        new["scale"]["n_rows"] = round(n_rows) or SOME_ROWS
    if "user_numbers" in new:
        new |= _ranker(new)
    if "last_change" in new:
        new["last_change"] = None
    if "coarse_edges" in new:  # an encoder
        new["evidence"] = None
    if new.get("statistics") is not None:  # a DeepGBM
        _move_evidence(new["statistics"], new["teacher"]["encoder"])
    return new


def _ranker(old: State) -> State:
    """It had no time and no bins, and all its columns counted alike."""
    clicks = old["clicks"] | {"moments": np.zeros(len(old["clicks"]["users"]))}
    return {
        "clicks": clicks,
        "clicks_since": {name: column[:0] for name, column in clicks.items()},
        "binning": {"numbers": [], "edges": np.empty((0, 256))},
        "field_weights": np.ones(len(old["columns"]["fields"]), np.float32),
        "pace": None,
        "calendar": None,
    }


def _memory(models: list[State]) -> State:
    """Nothing is known of the rows. Only the networks kept the scores of their updates."""
    scores = [model.get("update_scores", np.empty((0, 3))) for model in models]
    return {
        "fingerprints": [],
        "twin_chance": 1.0,
        "n_measured": 0,
        "targets": np.empty(0),
        "low_high_last": np.array([np.inf, -np.inf, np.nan]),
        "suspicion": np.zeros(5),
        "in_time_order": False,
        "time_feature": None,
        "scores": np.stack(scores, axis=1),
    }


def _move_evidence(statistics: State, encoder: State) -> None:
    lookups = statistics["lookups"]
    for lookup in lookups:  # there was only one memory
        lookup["sums"] = lookup["sums"][:, None]
    encoder["evidence"] = {
        "lookups": [{"weights": lookup.pop("fitted_weights")[None]} for lookup in lookups],
        "n_rows": statistics.pop("n_fitted"),
        "mean_weight": statistics.pop("mean_weight"),
        "level": statistics["level"],
        "codes": statistics.pop("codes"),
    }


def _with_schemas(reader: State, origin: State) -> State:
    """The styles of the model's columns move out of `origin`. The target's stays there."""
    day_first = origin.pop("day_first", {})
    marks = origin.get("decimal_marks", {})
    for column in reader["columns"]:
        name = column["name"]
        calendar = column.pop("calendar")
        if column["as_category"] is not None:
            column["as_category"] |= {"kind": "values", "blank_is_a_gap": False}
        if column["as_number"] is None:
            continue

        style = marks.pop(name, None)
        if name in day_first:
            style = "day first" if day_first[name] else "month first"
        zone = calendar and calendar["zone"]
        column["as_number"] = {
            "kind": column["as_number"],
            "style": style,
            "own_gaps": [],
            "was_empty": False,
            "last_year": 2075,  # pandas read two digits as a year within fifty of the present one
            "zone": zone or ("UTC" if column["as_number"] == "date" else None),
            "offsets": [],
            "has_parts": calendar is not None,
        }
    return reader | {"usual": np.array([NOTHING_KNOWN] * len(reader["columns"]))}
