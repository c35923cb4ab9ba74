"""Letting the validation rows choose how the categories are read: the encodings, and combinations.

The search for combinations has three steps.

1. A small booster, the *probe*, learns what the columns say one by one.
2. `find_combinations` ranks combinations by what they would gain on top of that.
3. Two hasty fits, one with the combinations and one without, show whether they really help.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tinygbm.bin import fit_bins
from tinygbm.boost import boost, hasty_loss
from tinygbm.categories.combinations import find_combinations
from tinygbm.categories.encodings import NAMINGS, Encoder, common_outputs, encode_training
from tinygbm.categories.keys import (
    COARSE_BINS,
    NO_COMBINATIONS,
    Combination,
    Combinations,
    KeyMaker,
    Part,
)
from tinygbm.categories.sums import PartEncoder
from tinygbm.departures.monotone import free_numbers
from tinygbm.predict import Forest
from tinygbm.runtime import Floats, Ints
from tinygbm.settings import GBDTSettings
from tinygbm.split import Rules
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.units import leads_by

FEWEST_ROWS = 500  # fewer cannot tell a good combination from a lucky one
MOST_ROWS = 300_000  # a larger table is sampled
MAX_COLUMNS = 24  # of each kind. The first candidates are all their pairs

PROBE_RULES = Rules(num_leaves=15, min_child_samples=20, reg_lambda=10.0)


def choose_encodings(
    train: Rows, valid: Rows | None, settings: GBDTSettings, run: Run
) -> Sequence[str]:
    """Of those that suit the rows' order, the ones with which a hasty fit does best."""
    choices = train.order.encodings
    if len(choices) == 1 or valid is None or not train.has_categories:
        return choices[0]
    trial = run.aside("trying encodings: ")

    def loss_of(encodings: Sequence[str]) -> float:
        with_these = replace(settings, encodings=encodings)
        return _hasty_loss_with(NO_COMBINATIONS, train, valid, with_these, trial)

    return min(choices, key=loss_of)


def choose_combinations(
    train: Rows, valid: Rows | None, settings: GBDTSettings, run: Run
) -> Combinations:
    """Up to `settings.n_combinations`. They are kept only if the validation rows agree."""
    if settings.combinations is not None:
        return settings.combinations
    can_be_encoded = not set(settings.encodings) <= set(NAMINGS)
    if not (train.has_categories and can_be_encoded and len(train) >= FEWEST_ROWS):
        return NO_COMBINATIONS

    key_maker = KeyMaker(fit_bins(train.numbers, COARSE_BINS, run.rng))
    found = Combinations(key_maker, _search(train, key_maker, settings, run))
    if valid is None or not found.chosen:
        return found

    trial = run.aside("trying combinations: ")
    loss_with = _hasty_loss_with(found, train, valid, settings, trial)
    loss_without = _hasty_loss_with(NO_COMBINATIONS, train, valid, settings, trial)
    loss = settings.loss_for(train)
    helps = leads_by(train.order.margin, loss_with, loss_without, valid, loss)
    return found if helps else NO_COMBINATIONS


def _search(rows: Rows, key_maker: KeyMaker, settings: GBDTSettings, run: Run) -> list[Combination]:
    if len(rows) > MOST_ROWS:
        rows = rows.take(np.sort(run.rng.choice(len(rows), MOST_ROWS, replace=False)))
    encoder, x = encode_training(rows, NO_COMBINATIONS, settings.encodings, run.rng)
    probe_settings = GBDTSettings(
        loss=settings.loss,
        rules=PROBE_RULES,
        n_estimators=15,
        learning_rate=0.2,
        colsample_bytree=0.5,
        shared_splits=settings.shared_splits,
    )
    probe = boost(rows.encoded_as(x), None, probe_settings, run.aside("combining columns: "))

    # What the probe has left unexplained, in the outputs that get encoded.
    y = rows.y_by_output
    g, h = settings.loss_for(rows).derivatives(y, probe.scores(x).reshape(y.shape))
    outputs = common_outputs(rows)
    g = np.atleast_2d(g * rows.relative_weights)[outputs]
    h = np.atleast_2d(h * rows.relative_weights)[outputs]

    free = free_numbers(settings.directions(rows), rows)
    useful = _most_useful_parts(rows, encoder, probe)
    parts = [part for part in useful if part.is_field or part.column in free]
    codes: dict[Part, Ints] = {part: key_maker.codes(part, rows) for part in parts}
    codes = {part: its_codes for part, its_codes in codes.items() if np.ptp(its_codes) > 0}
    return find_combinations(codes, g, h, settings.n_combinations)


def _most_useful_parts(rows: Rows, encoder: Encoder, probe: Forest) -> list[Part]:
    """The columns that may be combined: those from which the probe gained most."""
    n_numbers = rows.numbers.shape[1]
    gain_of_number = np.zeros(n_numbers)
    gain_of_field = np.zeros(len(rows.fields))
    for (source,), gain in zip(encoder.sources(n_numbers), probe.gains(), strict=True):
        gains = gain_of_field if source.is_field else gain_of_number
        gains[source.column] += gain

    best_fields = np.argsort(-gain_of_field, kind="stable").tolist()
    single_valued = [j for j in best_fields if not rows.fields[j].multi_valued]
    parts = [Part("field", j) for j in single_valued[:MAX_COLUMNS]]

    best_numbers = np.argsort(-gain_of_number, kind="stable").tolist()
    for j in best_numbers[:MAX_COLUMNS]:
        parts.append(Part("coarse", j))
        if len(np.unique(rows.numbers[:, j])) > COARSE_BINS + 1:  # else the bins are exact already
            parts.append(Part("exact", j))
    return parts


def _hasty_loss_with(
    combinations: Combinations, train: Rows, valid: Rows, settings: GBDTSettings, run: Run
) -> float:
    encoder, x = encode_table(train, combinations, settings.encodings, run.rng)
    return hasty_loss(train.encoded_as(x), encoder.encode(valid), settings, run)


def encode_table(
    train: Rows, combinations: Combinations, encodings: Sequence[str], rng: np.random.Generator
) -> tuple[Encoder, Floats]:
    """As `encode_training`, but the table may be in parts."""
    if train.whole is None:
        return encode_training(train, combinations, encodings, rng)
    # `train` is a sample, with too few rows of each category. So the means are the whole table's.
    for_parts = PartEncoder.of(train, combinations, encodings)
    return for_parts.encoder, for_parts.transform(train)
