"""What each stage of a fit reached. If the network falls behind its teacher, this shows where."""

from dataclasses import replace

import numpy as np
import pandas as pd

from distill.explain.trace import Arrays, of_class, trace_gbdt2nn
from distill.model import DeepGBMModel, StageResult
from nn import LogisticLoss
from nn.training.scale import Scale
from tinygbm.runtime import Floats
from tinygbm.tabular.links import against_the_rest
from tinygbm.tabular.rows import Rows

MAX_ROWS = 50_000
MAX_WORK = 200_000_000  # rows × classes². Each class is set against all the others


def measure_stages(
    model: DeepGBMModel, train: Rows, x: Floats, valid: Rows | None
) -> list[StageResult]:
    """On the validation rows. If there are none, on the training rows, whose features are x."""
    rows = train
    if valid is not None:
        rows = valid
        x = model.teacher.encoder.transform(valid)
    most_rows = min(MAX_ROWS, MAX_WORK // model.scale.n_outputs**2)
    if len(rows) > most_rows:
        evenly_spaced = np.arange(most_rows) * len(rows) // most_rows
        rows = rows.take(evenly_spaced)
        x = x[evenly_spaced]

    # Each stage's scores.
    scores = {"teacher": model.teacher_scores(x)}
    arrays = {}
    if model.network.gbdt2nn is not None:
        arrays = trace_gbdt2nn(model, x, x)
        start = model.network.gbdt2nn.start
        scores["leaf embeddings"] = start + arrays["embedded_sums"].sum(axis=1)
    scores["whole model"] = model.output(model.inputs_from(x, rows))

    if model.scale.n_outputs == 1:
        return _results(model.scale, rows, scores, arrays)

    # With more than two classes, each is judged against the rest.
    results = []
    two_classes = replace(model.scale, loss=LogisticLoss(), start=0.0, unmet_classes=())
    for k in range(model.scale.n_outputs):
        log_odds = {stage: against_the_rest(raw.T, k) for stage, raw in scores.items()}
        results += _results(two_classes, rows.one_against_rest(k), log_odds, of_class(arrays, k))
    return results


def _results(scale: Scale, rows: Rows, scores: Arrays, arrays: Arrays) -> list[StageResult]:
    results = []
    for stage, raw in scores.items():
        quality = scale.judge(rows, raw)
        of_stage = fidelity(raw, scores["teacher"])
        results.append(StageResult(stage, quality.loss, quality.score, of_stage))

    # The groups come before the whole model. One alone predicts nothing, so it has only a fidelity.
    n_groups = arrays["y_groups"].shape[1] if arrays else 0
    for j in range(n_groups):
        of_group = fidelity(arrays["y_groups"][:, j], arrays["tree_sums"][:, j])
        results.insert(-1, StageResult(f"group {j}", np.nan, np.nan, of_group))
    return results


def fidelity(student: Floats, trees: Floats) -> float:
    """The squared correlation of the two outputs.

    An offset or a factor between them counts as no error, because w₀ and w₁ are free to move.
    """
    covariance = np.cov(student, trees, ddof=0)
    variances = covariance[0, 0] * covariance[1, 1]
    if variances <= 1e-40:  # one of the two is constant
        return np.nan
    return float(covariance[0, 1] ** 2 / variances)


def stage_table(results: list[StageResult], metric: str) -> pd.DataFrame:
    table = pd.DataFrame(results, columns=["stage", "loss", metric, "fidelity"])
    return table.set_index("stage")
