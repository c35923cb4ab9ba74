"""Build 2. Run these with `tinygbm course check booster`."""

from functools import partial
from unittest import mock

import numpy as np
from builds import booster
from builds.booster import Rows, Settings, add_tree, boost, forest_scores
from hypothesis import given
from hypothesis import strategies as st

from nn.strategies import generators
from tinygbm_lab.course import ours
from tinygbm_lab.course.flights import flights, mean_loss
from tinygbm_lab.course.judging import ByBin, Grower, call_gently, expect_loss_below, forests
from tinygbm_lab.course.kit import Forest, sigmoid
from tinygbm_lab.course.testing import call, expect, show, whole_numbers

rates = st.sampled_from([0.5, 1.0, 0.1, 0.25])


@st.composite
def small_rows(draw):
    """They reach the first three leaves of a ByBin tree."""
    n_rows = draw(st.integers(1, 4))
    bins = draw(whole_numbers(n_rows, 1, below=3, dtype=np.uint8))
    return Rows(bins, draw(whole_numbers(n_rows, below=2)).astype(float))


@st.composite
def rounds(draw):
    """The arguments of add_tree."""
    forest = draw(forests())
    dropped = [t for t in range(len(forest.trees)) if draw(st.booleans())]
    train = draw(small_rows())
    return {
        "forest": forest,
        "train": train,
        "dropped": dropped,
        "grow": Grower(),
        "rate": draw(rates),
    }


def by_hand(forest, bins, dropped=()):
    """The scores, for a forest of ByBin trees."""
    scores = []
    for (own,) in bins:
        terms = np.multiply(forest.factors, [tree.values[own] for tree in forest.trees])
        scores.append(forest.start + np.delete(terms, list(dropped)).sum())
    return np.array(scores)


@given(forests(), small_rows())
def test_booster__scores(forest, rows):
    found = call_gently(forest_scores, forest=forest, bins=rows.bins)
    expect("The result", found, by_hand(forest, rows.bins))


@given(rounds())
def test_booster__derivatives(round_):
    call(add_tree, **round_)
    calls = round_["grow"].calls
    assert len(calls) == 1, f"A round grows one tree, but yours calls grow {len(calls)} times."

    bins, y = round_["train"]
    scores = by_hand(round_["forest"], bins, round_["dropped"])
    where = f"Without the dropped trees the scores are {show(scores)}. The"
    expect(f"{where} g that you give to grow", calls[0].g, sigmoid(scores) - y)
    expect(f"{where} h that you give to grow", calls[0].h, sigmoid(scores) * sigmoid(-scores))


@given(rounds())
def test_booster__factors(round_):
    old, _, dropped, grow, rate = round_.values()
    new = call_gently(add_tree, **round_)
    assert isinstance(new, Forest), f"Return a Forest, not {show(new)}."
    expect("The new forest's start", new.start, old.start)
    expect("Its number of trees", len(new.trees), len(old.trees) + 1)
    expect("Its number of factors", len(new.factors), len(old.trees) + 1)
    wanted_trees = [*old.trees, grow.calls[-1].tree]
    in_order = all(found is wanted for found, wanted in zip(new.trees, wanted_trees, strict=True))
    assert in_order, "The new forest must have the old trees, in their order, and then the new one."

    k = len(dropped)
    for t, factor in enumerate(old.factors):
        kept_share = 1 - rate / (k + rate) if t in dropped else 1
        expect(f"The factor of tree {t}", new.factors[t], kept_share * factor)
    expect("The factor of the new tree", new.factors[-1], rate / (k + rate) if k else rate)


def noisy_rows(n_rows, rng):
    bins = rng.integers(8, size=(n_rows, 1), dtype=np.uint8)
    y = (rng.random(n_rows) < 0.1 + bins[:, 0] / 12).astype(float)
    y[:2] = (0, 1)
    return Rows(bins, y)


def watch(train, valid, settings, rng):
    """Run boost. Returns its result, the forest before and after each round, and the drops."""
    history = []
    drops = []

    training_y = train.y

    def watched(forest, train, dropped, grow, rate):
        expect("The y that boost gives to add_tree", train.y, training_y)
        expect("The rate that boost gives to add_tree", rate, settings.rate)
        if not history:
            history.append(Forest(forest.start, list(forest.trees), list(forest.factors)))
        expect("The factors that a round starts from", forest.factors, history[-1].factors)
        new = add_tree(forest, train, dropped, grow, rate)
        history.append(Forest(new.start, list(new.trees), list(new.factors)))
        drops.append([int(t) for t in dropped])
        return new

    with mock.patch.object(booster, "add_tree", watched):
        result = boost(train, valid, Grower(), settings, rng)
    assert isinstance(result, Forest), f"Return a Forest, not {show(result)}."
    assert history, "boost never calls add_tree. Each round is to be one call of it."
    return result, history, drops


def test_booster__dropping():
    rows = noisy_rows(30, np.random.default_rng(0))

    def drops_with(chance, seed):
        settings = Settings(rate=0.1, drop_chance=chance, most_rounds=80, patience=80)
        _, _, drops = watch(rows, rows, settings, np.random.default_rng(seed))
        expect("With most_rounds=80 and patience=80, the number of rounds", len(drops), 80)
        return drops

    assert not any(drops_with(0.0, seed=1)), "With drop_chance=0, a tree is dropped."
    for n_trees, dropped in enumerate(drops_with(1.0, seed=1)):
        expect(
            f"With drop_chance=1 and {n_trees} trees, `dropped`", sorted(dropped), range(n_trees)
        )

    drops = drops_with(0.25, seed=1)
    assert drops == drops_with(0.25, seed=1), "The same rng gives other drops. Draw only from it."
    assert drops != drops_with(0.25, seed=2), "Another rng gives the same drops. Draw from it."
    counts = np.array([len(set(dropped)) for dropped in drops[1:]])
    n_trees = np.arange(1, 80)
    share = counts.sum() / n_trees.sum()
    assert 0.2 < share < 0.3, f"With drop_chance=0.25, a share of {share:.2f} is dropped."
    spread = np.mean((counts - 0.25 * n_trees) ** 2 / (0.25 * 0.75 * n_trees))
    assert 0.4 < spread < 2, (
        f"The number of dropped trees varies {spread:.2g} times as much as it would "
        "if each tree had a coin of its own, tossed anew in each round."
    )


# Each round's forest gives every row one score. On rows whose y is 1, a higher score is better.
SCRIPTS = {
    "worse, better, worse, better": [-1, 1, 0, 2, 1, 3, 2, 2.5, 9],
    "better, and then just as good": [1, 1, 1, 9],
    "just as good as the start": [0, 0, 9],
    "better, worse, and then less bad": [2, 0, 1, 9],
    "better by very little": [1, 1.0001, 1.0002, 1.0003, 0, 0, 9],
}


def test_booster__stopping__on_a_script():
    train = Rows(np.zeros((2, 1), np.uint8), np.array([0.0, 1.0]))  # so the start is 0
    valid = Rows(train.bins, np.ones(2))
    for story, scores in SCRIPTS.items():
        played = []

        def scripted(forest, train, dropped, grow, rate, scores=scores, played=played):
            step = scores[len(played)] - sum(played)
            played.append(step)
            trees = [*forest.trees, ByBin(np.array([step], float))]
            return Forest(0.0, trees, [1.0] * len(trees))

        settings = Settings(rate=1.0, drop_chance=0.0, most_rounds=len(scores), patience=2)
        with mock.patch.object(booster, "add_tree", scripted):
            result = boost(train, valid, Grower(), settings, np.random.default_rng(0))
        losses = ", ".join(f"{loss:.5f}" for loss in np.logaddexp(0, -np.array([0, *scores])))
        what = (
            f"The patience is 2. With 0, 1, 2, … trees, the validation losses would be {losses}: "
            f"they get {story}. The number of"
        )
        slips = {"a new lowest loss must give the patience back in full": 3}
        is_mixed = story.startswith("worse, better")
        expect(f"{what} rounds", len(played), len(scores) - 1, slips if is_mixed else None)
        expect(f"{what} trees returned", len(result.trees), np.argmax([0, *scores[:-1]]))


@given(generators(), rates, st.sampled_from([0.5, 0.0]), st.integers(1, 10), st.integers(1, 4))
def test_booster__stopping(rng, rate, drop_chance, most_rounds, patience):
    train = noisy_rows(30, rng)
    valid = noisy_rows(20, rng)
    settings = Settings(rate, drop_chance, most_rounds, patience)
    result, history, _ = call(lambda _: watch(train, valid, settings, rng), settings=settings)

    start = history[0]
    assert not start.trees, "The first round must start from a forest with no trees."
    slope = (sigmoid(np.array(start.start)) - train.y).mean()
    expect(f"At your start of {show(start.start)}, the slope of the training loss", slope, 0)

    losses = np.array([mean_loss(valid.y, by_hand(forest, valid.bins)) for forest in history])
    story = f"With 0, 1, 2, … trees, your validation losses were {show(losses)}."
    for n_trees in range(1, len(history)):
        is_over = n_trees == most_rounds or n_trees - losses[: n_trees + 1].argmin() >= patience
        is_last = n_trees == len(history) - 1
        advice = "should have stopped" if is_over else "should have gone on"
        assert is_over == is_last, f"{story} After round {n_trees}, boost {advice}."

    best = history[losses.argmin()]
    expect(f"{story} The number of trees returned", len(result.trees), len(best.trees))
    expect(
        "Later rounds changed the best forest. Its list of factors", result.factors, best.factors
    )


def test_booster__flights():
    known, test = flights().halves()
    train, valid = known.halves()
    grow = partial(ours.grow_tree, depth=4, reg_lambda=5.0, gamma=0.0)
    settings = Settings(rate=0.3, drop_chance=0.05, most_rounds=40, patience=15)
    rng = np.random.default_rng(0)
    forest = boost(Rows(train.bins, train.y), Rows(valid.bins, valid.y), grow, settings, rng)

    assert len(set(forest.factors)) > 1, "On flights, the returned forest's factors are all alike."
    loss = mean_loss(test.y, forest_scores(forest, test.bins))
    expect_loss_below("your forest", loss, 0.502, test.y)
