"""Build 7. Run these with `tinygbm course check ranker`."""

from functools import partial
from itertools import product

import numpy as np
from builds.ranker import (
    Clicks,
    alternate,
    average_precision,
    best_unseen,
    best_user_vectors,
    total_loss,
)
from hypothesis import given
from hypothesis import strategies as st

from tinygbm_lab.course.explain import LIKELY_SLIP
from tinygbm_lab.course.flights import visits
from tinygbm_lab.course.judging import call_gently
from tinygbm_lab.course.testing import expect, numbers, show, whole_numbers

priors = st.sampled_from([0.5, 1.0, 2.0])
sizes = st.integers(1, 4)


@st.composite
def small_logs(draw, n_users, n_items):
    every_pair = list(product(range(n_users), range(n_items)))
    pairs = np.array(draw(st.lists(st.sampled_from(every_pair), min_size=1, unique=True)))
    return Clicks(pairs[:, 0], pairs[:, 1], draw(numbers(len(pairs), low=0.5, high=8)))


PLAIN_PRIOR = (
    "this is right for the lesson's prior, but the build's grows with activity, by n_u and n_i"
)


def literal_loss(P, Q, clicks, prior, grows=True):
    """The specification's formula, pair by pair."""
    confidence = {(u, i): c for u, i, c in zip(*clicks, strict=True)}
    loss = 0.0
    for u, i in product(range(len(P)), range(len(Q))):
        s = P[u] @ Q[i]
        loss += confidence[u, i] * (1 - s) ** 2 if (u, i) in confidence else s**2
    for vectors, owners in [(P, clicks.users), (Q, clicks.items)]:
        for owner, vector in enumerate(vectors):
            n = 1 + list(owners).count(owner) if grows else 1
            loss += prior * n * (vector @ vector)
    return loss


@given(st.data(), sizes, sizes, st.integers(1, 3), priors)
def test_ranker__loss(data, n_users, n_items, n_factors, prior):
    P = data.draw(numbers(n_users, n_factors, low=-1, high=1))
    Q = data.draw(numbers(n_items, n_factors, low=-1, high=1))
    clicks = data.draw(small_logs(n_users, n_items))
    found = call_gently(total_loss, P=P, Q=Q, clicks=clicks, prior=prior)
    slips = {PLAIN_PRIOR: literal_loss(P, Q, clicks, prior, grows=False)}
    expect("The loss", found, literal_loss(P, Q, clicks, prior), slips)


def test_ranker__large():
    """Every score is 1, so the clicks cost nothing, and each other pair costs 1."""
    n = 100_000
    ones = np.ones((n, 1))
    clicks = Clicks(np.arange(n), np.arange(n), np.full(n, 5.0))
    try:
        found = total_loss(ones, ones, clicks, 0.5)
    except MemoryError:
        raise AssertionError(
            "There is no room for a score for each pair. Use PᵀP and QᵀQ."
        ) from None
    # Within six digits of the whole, the prior would be lost. So the unclicked pairs are taken off.
    what = "For 100,000 users and items, what the loss has beside the pairs that are not clicked"
    expect(what, found - (n * n - n), 0.5 * 4 * n, {PLAIN_PRIOR: 0.5 * 2 * n})


def slopes(vectors, loss_of):
    """For a parabola, the difference between equal steps either way gives the slope exactly."""
    found = np.zeros(vectors.shape)
    for place in np.ndindex(vectors.shape):
        step = np.zeros(vectors.shape)
        step[place] = 1
        found[place] = (loss_of(vectors + step) - loss_of(vectors - step)) / 2
    return found


def expect_lowest(name, vectors, loss_of):
    found = slopes(vectors, loss_of)
    if np.abs(found).max() < 1e-6:
        return
    place = np.unravel_index(np.abs(found).argmax(), found.shape)
    message = (
        f"At your {name} = {show(vectors)}, the loss has the slope {show(found[place])} by "
        f"{name}[{place[0]}, {place[1]}]. At its lowest point every slope is 0."
    )
    if np.abs(slopes(vectors, partial(loss_of, grows=False))).max() < 1e-6:
        message += f" {LIKELY_SLIP} {PLAIN_PRIOR}."
    raise AssertionError(message)


@given(st.data(), sizes, sizes, st.integers(1, 3), priors)
def test_ranker__solve(data, n_users, n_items, n_factors, prior):
    Q = data.draw(numbers(n_items, n_factors, low=-1, high=1))
    clicks = data.draw(small_logs(n_users, n_items))
    P = call_gently(best_user_vectors, Q=Q, clicks=clicks, n_users=n_users, prior=prior)
    expect("The shape of P", np.shape(P), (n_users, n_factors))
    expect_lowest("P", P, partial(literal_loss, Q=Q, clicks=clicks, prior=prior))


@given(st.data(), sizes, sizes, st.integers(1, 3), priors)
def test_ranker__rounds(data, n_users, n_items, n_rounds, prior):
    start = data.draw(numbers(n_items, 2, low=0.5, high=2))
    clicks = data.draw(small_logs(n_users, n_items))
    given_too = {"clicks": clicks, "n_users": n_users, "prior": prior}
    found = call_gently(alternate, Q=start, **given_too, n_rounds=n_rounds)
    assert isinstance(found, tuple), f"Return P and Q, not {show(found)}."
    P, Q = found
    expect("The list of their shapes", [np.shape(P), np.shape(Q)], [(n_users, 2), (n_items, 2)])

    Q_before = start if n_rounds == 1 else alternate(start, clicks, n_users, prior, n_rounds - 1)[1]
    expect_lowest("P", P, partial(literal_loss, Q=Q_before, clicks=clicks, prior=prior))
    expect_lowest("Q", Q, partial(literal_loss, P, clicks=clicks, prior=prior))


@given(st.data(), st.integers(1, 6) | st.just(40), st.integers(1, 7))
def test_ranker__lists(data, n_items, k):
    scores = data.draw(numbers(n_items, low=-1, high=0.5))
    seen = data.draw(whole_numbers(data.draw(st.integers(0, 3)), below=n_items))
    found = call_gently(best_unseen, scores=scores, seen=seen, k=k)
    unseen = [item for item in range(n_items) if item not in seen]
    expect("The list", found, sorted(unseen, key=lambda item: -scores[item])[:k])


distinct_items = st.lists(st.integers(0, 6), min_size=1, unique=True).map(np.array)


@given(distinct_items, distinct_items, st.integers(1, 5))
def test_ranker__precision(ranked, clicked, k):
    found = call_gently(average_precision, ranked=ranked, clicked=clicked, k=k)
    precisions = []
    for place, item in enumerate(ranked[:k], start=1):
        if item in clicked:
            precisions.append((len(precisions) + 1) / place)
    expect("The average precision", found, sum(precisions) / min(k, len(clicked)))


def test_ranker__flights():
    earlier, later = visits()
    n_planes, n_airports = earlier.shape
    planes, airports = np.nonzero(earlier)
    clicks = Clicks(planes, airports, np.full(len(planes), 4.0))
    start = np.random.default_rng(0).normal(0, 0.1, (n_airports, 8))
    P, Q = alternate(start, clicks, n_planes, 0.5, 5)

    shares = []
    for plane in np.flatnonzero(later.any(axis=1)):
        ranked = best_unseen(Q @ P[plane], np.flatnonzero(earlier[plane]), 5)
        shares.append(later[plane, ranked].sum() / later[plane].sum())
    recall = np.mean(shares)
    assert recall >= 0.4, (
        f"Your lists of five hold {recall:.1%} of the airports that a plane flies to for the first "
        "time in the second half of the year, and should hold at least 40%."
    )
