"""What each stage of a fit reached. If the network falls behind its teacher, this shows where."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from distill.explain.trace import Arrays, trace_gbdt2nn
from distill.model import DeepGBMModel, StageResult
from distill.settings import DeepGBMSettings
from nn import LogisticLoss
from nn.training.scale import Scale
from tinygbm.categories.search import encode_table
from tinygbm.departures.pairs import with_pairs
from tinygbm.runtime import Floats
from tinygbm.tabular.links import against_the_rest
from tinygbm.tabular.metrics import usual_score
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

MAX_ROWS = 50_000
MAX_WORK = 200_000_000  # rows × classes². Each class is set against all the others

Fit = Callable[[Rows, Rows | None, DeepGBMSettings, Run], DeepGBMModel]


def measuring_stages(fit: Fit) -> Fit:
    """The same training function, whose model also has its `stages`.

    They are measured once, on the validation rows, or on the training rows if there are none. The
    model of a refit has learnt the validation rows, so it gets the first model's stages.
    """
    stages: list[StageResult] = []

    def fit_and_measure(
        train: Rows, valid: Rows | None, settings: DeepGBMSettings, run: Run
    ) -> DeepGBMModel:
        model = fit(train, valid, settings, run)
        if not stages:
            rows = train if valid is None else valid
            x = _as_in_training(model, train, settings) if valid is None else model.features(valid)
            stages.extend(measure_stages(model, rows, x))
        model.stages = stages
        return model

    return fit_and_measure


def _as_in_training(model: DeepGBMModel, train: Rows, settings: DeepGBMSettings) -> Floats:
    """The teacher's features of the training rows. None of them may see its own target."""
    encoder = model.teacher.encoder
    encodings = settings.teacher.for_rows(train, None).encodings or train.order.encodings[0]
    _, x = encode_table(train, encoder.combinations, encodings, np.random.default_rng(0))
    return with_pairs(x, encoder.pairs)


def measure_stages(model: DeepGBMModel, rows: Rows, x: Floats) -> list[StageResult]:
    """x: the teacher's features of these rows."""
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
        results += _results(two_classes, rows.one_against_rest(k), log_odds, _of_class(arrays, k))
    return results


def _of_class(arrays: Arrays, k: int) -> Arrays:
    """What the groups give one class."""
    return {name: arrays[name][..., k] for name in ("y_groups", "tree_sums") if name in arrays}


def _results(scale: Scale, rows: Rows, scores: Arrays, arrays: Arrays) -> list[StageResult]:
    results = []
    for stage, raw in scores.items():
        score = usual_score(rows, scale.as_scores(raw))
        of_stage = fidelity(raw, scores["teacher"])
        results.append(StageResult(stage, scale.mean_loss(rows, raw), score, of_stage))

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
