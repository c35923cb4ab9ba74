"""From a file of version 2 to the state that version 3 would hold. Plain data in and out.

- DeepGBM no longer has the parameter `average_memory`. Only a fit used it.
- How much each category's rows weighed is now kept by the trees' encoder, as its `evidence`.
  Before, only a DeepGBM knew it, among its `statistics`.
"""

from typing import Any

from tinygbm.tabular.storage.section import State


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
    if "coarse_edges" in new:  # an encoder
        new["evidence"] = None
    if new.get("statistics") is not None:  # a DeepGBM
        _move_evidence(new["statistics"], new["teacher"]["encoder"])
    return new


def _move_evidence(statistics: State, encoder: State) -> None:
    encoder["evidence"] = {
        "lookups": [{"weights": lookup.pop("fitted_weights")} for lookup in statistics["lookups"]],
        "n_rows": statistics.pop("n_fitted"),
        "mean_weight": statistics.pop("mean_weight"),
        "level": statistics["level"],
        "codes": statistics.pop("codes"),
    }
