"""Moving figures of what a fitted model predicts: a cut-off, a stream, and one user's tree."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats, Ints
from tinygbm.tabular import log_loss
from tinygbm_lab.moving.drawing import BLUE, FAINT, GREEN, GREY, INK, ORANGE, TOP, Plot, bars
from tinygbm_lab.moving.figure import Frame, MovingFigure, Slider


def cut_off(y: Ints, chances: Floats) -> MovingFigure:
    """Flag the rows whose chance is at least the cut-off."""
    cuts = np.arange(31) / 100
    is_flagged = chances >= cuts[:, None]  # (cuts, rows)
    recalls = is_flagged[:, y == 1].mean(axis=1)
    false_alarms = is_flagged[:, y == 0].mean(axis=1)
    shares = {"class 0": -np.diff(false_alarms), "class 1": -np.diff(recalls)}  # of each bin
    colours = {"class 0": BLUE, "class 1": ORANGE}

    def draw(cut: float) -> Frame:
        heights = [0, *shares["class 0"], *shares["class 1"]]
        spread = Plot("Where each class's rows lie", "predicted chance", cuts, "share", heights)
        for name, share in shares.items():
            spread.line(np.repeat(cuts, 2)[1:-1], np.repeat(share, 2), colours[name])
        spread.key(colours)
        spread.upright(cut)

        place = cuts.tolist().index(cut)
        roc = Plot("The ROC curve", "false positive rate", [0, 1], "recall", [0, 1])
        roc.line([0, 1], [0, 1], FAINT, dashed=True)
        roc.line([*false_alarms, 0], [*recalls, 0], GREEN)
        roc.dots([false_alarms[place]], [recalls[place]], INK, size=11)

        n_flagged = is_flagged[place].sum()
        n_found = y[is_flagged[place]].sum()
        caption = (
            f"{n_flagged:,} rows are flagged, and {n_found:,} of them are in class 1. "
            f"The precision is {n_found / max(n_flagged, 1):.0%}, the recall {recalls[place]:.0%}, "
            f"and the false positive rate {false_alarms[place]:.0%}."
        )
        return Frame([spread, roc], caption)

    return MovingFigure([Slider("cut-off", cuts.tolist(), 6)], draw)


def stream(
    week: Ints, y: Ints, chances: Mapping[str, Floats], kinds: Mapping[str, Any]
) -> MovingFigure:
    """Predictions along a stream. Each model of `chances` can be set beside the first.

    kinds: some sets of rows to follow, each as an array of truth values.
    """
    weeks = np.unique(week)
    yardstick, *others = chances
    losses = {
        name: np.array([log_loss(y[week == w], predicted[week == w]) for w in weeks])
        for name, predicted in chances.items()
    }
    all_losses = np.concatenate(list(losses.values()))
    loss_range = [all_losses.min(), all_losses.max() + 0.25 * np.ptp(all_losses)]  # for the key

    def draw(name: str, now: int, kind: str) -> Frame:
        so_far = weeks <= now
        colours = {yardstick: GREY, name: BLUE}
        errors = Plot("Each week's loss", "week", weeks, "log loss", loss_range)
        followed = Plot("One kind of product", "week", weeks, "share on offer", [0, 1.35])

        def by_week(values: Any) -> "pd.Series[float]":
            rows = kinds[kind] & (week <= now)
            return pd.Series(values[rows]).groupby(week[rows]).mean()

        for model, colour in colours.items():
            errors.line(weeks[so_far], losses[model][so_far], colour)
            errors.dots(weeks[so_far], losses[model][so_far], colour)
            predicted = by_week(chances[model])
            followed.line(predicted.index, predicted, colour)
        truth = by_week(y)
        followed.dots(truth.index, truth, ORANGE, size=8)
        errors.key(colours)
        followed.key({"the truth": ORANGE, **colours})

        means = [f"{losses[model][so_far].mean():.3f} for “{model}”" for model in colours]
        return Frame([errors, followed], f"Mean log loss up to week {now}: {', '.join(means)}.")

    sliders = [
        Slider("model", others, 1),
        Slider("up to week", weeks.tolist(), len(weeks) - 1),
        Slider("product", list(kinds), 0),
    ]
    return MovingFigure(sliders, draw)


def users_tree(model: Any, ratings: pd.DataFrame, stars: Floats, users: list[str]) -> MovingFigure:
    """A fitted GB-CENT of the columns user, film and year: what a user's tree adds to a film."""
    years = [ratings["year"].quantile(0.001), ratings["year"].max()]
    places = [f"{share}%" for share in range(0, 101, 10)]

    @cache
    def explained(user: str) -> pd.DataFrame:
        """The user's ratings from the oldest film to the newest, with the terms of each."""
        theirs = ratings.assign(stars=stars)[
            (ratings["user"] == user) & (ratings["year"] >= years[0])
        ]
        theirs = theirs.sort_values("year", kind="stable")
        terms = model.explain(theirs[ratings.columns])
        rest = terms.sum(axis=1) - terms["tree: user"]
        return theirs.join(terms).assign(rest=rest)

    def draw(user: str, place: str) -> Frame:
        theirs = explained(user)
        left_over = theirs["stars"] - theirs["rest"]
        by_five_years = left_over.groupby(theirs["year"] // 5 * 5 + 2).mean()
        film = theirs.iloc[places.index(place) * (len(theirs) - 1) // (len(places) - 1)]

        tree = Plot("The user's own tree", "the film's year", years, "stars left over", [-1, 1])
        is_shown = left_over.abs() < 1
        tree.dots(theirs["year"][is_shown], left_over[is_shown], FAINT, size=3)
        means = by_five_years[by_five_years.abs() < 1]
        tree.dots(means.index, means, ORANGE, size=7)
        tree.steps(theirs["year"].to_numpy(), theirs["tree: user"].to_numpy(), GREEN, width=3)
        tree.upright(film["year"])
        tree.key({"mean of five years": ORANGE}, top=TOP - 10)

        terms = {
            "user's bias": film["bias: user"],
            "other biases": film.filter(like="bias: ").sum() - film["bias: user"],
            "factor term": film["factor"],
            "user's tree": film["tree: user"],
            "other trees": film.filter(like="tree: ").sum() - film["tree: user"],
        }
        caption = (
            f"{film['film']} ({film['year']:.0f}): the baseline of {film['(baseline)']:.2f} and "
            f"these terms make {film['rest'] + film['tree: user']:.2f} stars. "
            f"The user gave {film['stars']:g}."
        )
        return Frame([tree, bars("The terms for one film", terms, -1, 1, BLUE)], caption)

    return MovingFigure([Slider("user", users, 0), Slider("film, old to new", places, 1)], draw)
