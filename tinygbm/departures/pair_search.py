"""The search for pairs of numbers.

1. A small booster, a *probe*, shows which numbers are the most useful.
2. A second probe also gets the sum and the difference of every two of those. The pairs from which
   it gains most are chosen.
3. Two hasty fits, one with the pairs and one without, show whether they really help.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from tinygbm.boost import boost, hasty_loss
from tinygbm.categories.encodings import Encoder
from tinygbm.departures.monotone import free_numbers
from tinygbm.departures.pairs import Pair, with_pairs
from tinygbm.runtime import Floats
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.units import leads_by

N_NUMBERS = 8  # that may be paired. They give 28 sums and 28 differences
MOST_ROWS = 50_000  # a larger table is sampled
MARGIN = 0.01  # the share of the validation loss that the pairs must save. Less is often luck


def choose_pairs(
    train: Rows, x: Floats, valid: Rows | None, encoder: Encoder, settings: GBDTSettings, run: Run
) -> list[Pair]:
    """Up to `settings.n_pairs` pairs of the table's numbers. x: the training rows, encoded.

    If there are validation rows, the pairs are kept only if those agree.
    """
    if settings.pairs is not None:
        return settings.pairs
    numbers = free_numbers(settings.directions(train), train)
    if len(numbers) < 2:
        return []
    train = train.encoded_as(x)
    if len(train) > MOST_ROWS:
        train = train.take(np.sort(run.rng.choice(len(train), MOST_ROWS, replace=False)))

    pairs = _search(train, numbers, settings, run.aside("pairing numbers: "))
    if valid is None or not pairs:
        return pairs

    valid = encoder.encode(valid)
    trial = run.aside("trying pairs: ")
    loss_with = hasty_loss(_widened(train, pairs), _widened(valid, pairs), settings, trial)
    loss_without = hasty_loss(train, valid, settings, trial)
    helps = leads_by(MARGIN, loss_with, loss_without, valid, settings.loss_for(train))
    return pairs if helps else []


def _search(train: Rows, numbers: list[int], settings: GBDTSettings, run: Run) -> list[Pair]:
    probe = replace(
        settings, rules=settings.rules._replace(n_thresholds=0), learning_rate=0.2 * settings.pace
    )
    first = boost(train, None, replace(probe, n_estimators=30, colsample_bytree=0.5), run)
    useful = [numbers[k] for k in _best(first.gains()[numbers], N_NUMBERS)]
    candidates = _sums_and_differences(train.numbers, useful)
    if not candidates:
        return []

    wider = _widened(train, candidates)
    second = boost(wider, None, replace(probe, n_estimators=60, colsample_bytree=0.3), run)
    # The first trees learn the main effects, which any pair of useful numbers shows.
    later_trees = np.arange(second.n_trees // 4, second.n_trees)
    gains = second.gains(later_trees)[-len(candidates) :]
    return [candidates[k] for k in _best(gains, settings.n_pairs)]


def _widened(rows: Rows, pairs: list[Pair]) -> Rows:
    return rows.encoded_as(with_pairs(rows.numbers, pairs))


def _best(gains: Floats, n: int) -> list[int]:
    """The places of the n greatest gains, among those above 0."""
    best_first = np.argsort(-gains, kind="stable")
    return best_first[: min(n, np.count_nonzero(gains))].tolist()


def _sums_and_differences(x: Floats, numbers: list[int]) -> list[Pair]:
    spreads = {j: _spread(x[:, j]) for j in numbers}
    varying = [j for j in numbers if 0 < spreads[j] < np.inf]
    pairs = []
    for first, second in combinations(varying, 2):
        weight = float(f"{spreads[first] / spreads[second]:.3g}")  # as a printed tree shows it
        pairs += [Pair(first, second, weight), Pair(first, second, -weight)]
    return pairs


def _spread(column: Floats) -> float:
    """The standard deviation, once a few wild values, or codes such as 9999, are reined in."""
    values = column[np.isfinite(column)].astype(np.float64)
    if len(values) == 0:
        return 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = np.quantile(values, [0.01, 0.99])
        return float(values.clip(low, high).std()) if high > low else 0.0
