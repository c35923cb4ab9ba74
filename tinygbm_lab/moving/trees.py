"""Moving figures of trees on one feature: a split, a forest and a booster."""

from functools import cache
from typing import Any

import numpy as np

from tinygbm import GBDTRegressor
from tinygbm.predict import Forest
from tinygbm.runtime import Floats
from tinygbm.split import leaf_weight, split_gain
from tinygbm.tabular import rmse
from tinygbm_lab.moving.drawing import BLUE, FAINT, GREEN, GREY, ORANGE, Plot, number
from tinygbm_lab.moving.figure import Frame, MovingFigure, Slider

ROUNDS = [0, 1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 70, 100]


def threshold_and_gain(x: Floats, y: Floats, x_label: str, y_label: str) -> MovingFigure:
    """One split under the squared loss, starting from the mean."""
    values = np.unique(x)
    thresholds = (values[:-1] + values[1:]) / 2
    g = y.mean() - y

    @cache
    def gains(penalty: int) -> Floats:
        sides = [(g[x <= cut].sum(), float(np.sum(x <= cut))) for cut in thresholds]
        whole = (g.sum(), float(len(g)))
        return np.array([split_gain(*left, *whole, float(penalty), 0.0) for left in sides])

    def draw(threshold: float, penalty: int) -> Frame:
        rows = Plot("The rows, and the two leaves", x_label, x, y_label, y)
        rows.upright(threshold)
        about = []
        for side, end, colour in [
            (x <= threshold, x.min(), BLUE),
            (x > threshold, x.max(), ORANGE),
        ]:
            weight = leaf_weight(g[side].sum(), float(side.sum()), float(penalty))
            rows.dots(x[side], y[side], colour)
            rows.line([end, threshold], [y.mean() + weight] * 2, colour, width=3)
            sums = f"G = {number(round(g[side].sum()), 6)}, H = {side.sum()}"
            about.append(f"{sums}, weight {number(weight)}")

        gain = gains(penalty)[thresholds == threshold][0]
        offers = Plot("The gain of each threshold", x_label, x, "gain", [0, gains(0).max()])
        offers.line(thresholds, gains(penalty), GREEN)
        offers.upright(threshold)
        offers.dots([threshold], [gain], GREEN, size=11)
        best = gains(penalty).max()
        verdict = "which is the best" if gain == best else f"and the best is {best:,.0f}"
        caption = f"Left: {about[0]}. Right: {about[1]}. The gain is {gain:,.0f}, {verdict}."
        return Frame([rows, offers], caption)

    threshold = Slider("threshold", thresholds.tolist(), len(thresholds) // 4)
    return MovingFigure([threshold, Slider("λ", [0, 1, 5, 20, 100], 0)], draw)


def averaging_trees(x: Floats, y: Floats, x_label: str, y_label: str) -> MovingFigure:
    """Bagging. The even rows train, and the odd ones validate."""
    grid = np.linspace(x.min(), x.max(), 280)
    n_train = len(x[::2])

    @cache
    def tree(seed: int, n_leaves: int) -> Forest:
        sample = np.random.default_rng(seed).integers(n_train, size=n_train)
        return _fit(x[::2][sample], y[::2][sample], 1, 1.0, num_leaves=n_leaves)

    def draw(n_trees: int, n_leaves: int) -> Frame:
        trees = [tree(seed, n_leaves) for seed in range(n_trees)]
        curves = np.array([_predict(one, grid) for one in trees])
        each = Plot("Each tree, on its own sample", x_label, x, y_label, y)
        each.dots(x[::2], y[::2], GREY)
        for curve in curves:
            each.steps(grid, curve, f"{BLUE}55", width=1.5)
        mean = Plot("Their mean", x_label, x, y_label, y)
        mean.dots(x[::2], y[::2], GREY)
        mean.steps(grid, curves.mean(axis=0), GREEN, width=2.5)

        predictions = np.array([_predict(one, x[1::2]) for one in trees])
        of_each = np.mean([rmse(y[1::2], prediction) for prediction in predictions])
        of_mean = rmse(y[1::2], predictions.mean(axis=0))
        caption = f"Validation RMSE: {of_each:.1f} for a typical tree, {of_mean:.1f} for the mean."
        return Frame([each, mean], caption)

    sliders = [Slider("trees", [1, 2, 3, 5, 10, 20, 50], 3), Slider("leaves", [2, 4, 8, 16, 32], 3)]
    return MovingFigure(sliders, draw)


def trees_adding_up(x: Floats, y: Floats, x_label: str, y_label: str) -> MovingFigure:
    """Boosting. The even rows train, and the odd ones validate."""
    grid = np.linspace(x.min(), x.max(), 280)

    @cache
    def by_round(rate: float, depth: int) -> tuple[Floats, Floats]:
        """The predictions for the grid and for the rows, after 0, 1, 2 … rounds."""
        forest = _fit(x[::2], y[::2], ROUNDS[-1] + 1, rate, max_depth=depth)
        places = np.concatenate([grid, x])
        terms = np.zeros((ROUNDS[-1] + 2, len(places)))
        terms[0] = forest.start[0]
        for t in range(forest.n_trees):
            terms[t + 1] = _predict(forest.only(np.array([t])), places)
        sums = terms.cumsum(axis=0)
        return sums[:, : len(grid)], sums[:, len(grid) :]

    def draw(n_rounds: int, rate: float, depth: int) -> Frame:
        curves, scores = by_round(rate, depth)
        total = Plot("The sum of the trees so far", x_label, x, y_label, y)
        total.dots(x[::2], y[::2], GREY)
        total.steps(grid, curves[n_rounds], BLUE, width=2.5)

        residuals = y - scores
        left = Plot("What is left, and the next tree", x_label, x, "residual", residuals[0])
        left.line(left.x_range, [0, 0], FAINT, width=1)
        left.dots(x[::2], residuals[n_rounds, ::2], GREY)
        left.steps(grid, (curves[n_rounds + 1] - curves[n_rounds]) / rate, GREEN, width=2.5)

        training = np.sqrt(np.mean(residuals[:-1, ::2] ** 2, axis=1))
        validation = np.sqrt(np.mean(residuals[:-1, 1::2] ** 2, axis=1))
        rounds = np.arange(len(training))
        errors = Plot(
            "The error by round", "round", rounds, "RMSE", [0, training[0], validation[0]]
        )
        errors.line(rounds, training, GREY)
        errors.line(rounds, validation, ORANGE)
        errors.upright(n_rounds)
        errors.key({"validation rows": ORANGE, "training rows": GREY})
        caption = (
            f"RMSE {training[n_rounds]:.1f} on the training rows, and {validation[n_rounds]:.1f} "
            f"on the validation rows. The best validation RMSE is {validation.min():.1f}, after "
            f"round {validation.argmin()}."
        )
        return Frame([total, left, errors], caption)

    sliders = [
        Slider("rounds", ROUNDS, 3),
        Slider("learning rate", [0.03, 0.1, 0.3, 1.0], 2),
        Slider("depth", [1, 2, 3, 5], 1),
    ]
    return MovingFigure(sliders, draw)


def _fit(x: Floats, y: Floats, n_rounds: int, rate: float, **size: Any) -> Forest:
    """Plain trees, with no penalty."""
    model = GBDTRegressor(
        n_estimators=n_rounds,
        learning_rate=rate,
        reg_lambda=0,
        min_child_samples=1,
        early_stopping_rounds=None,
        verbose=False,
        **size,
    )
    return model.fit(x[:, None], y).model_.forest


def _predict(forest: Forest, x: Floats) -> Floats:
    return forest.scores(np.ascontiguousarray(x[:, None]))[0]
