"""The search for combinations of columns.

1. A small booster, the *probe*, learns what the columns say one by one.
2. `find_combinations` ranks combinations by what they would gain on top of that.
3. Two hasty fits, one with the combinations and one without, show whether they really help.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from tinygbm.boost import Sample, boost, hasty_loss
from tinygbm.categories.combinations import find_combinations
from tinygbm.categories.encodings import Encoder, common_outputs, encode_training
from tinygbm.categories.keys import COARSE_BINS, Combination, Combinations, KeyMaker, Part
from tinygbm.predict import Forest
from tinygbm.runtime import Ints
from tinygbm.settings import GBDTSettings
from tinygbm.split import Rules
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.units import free_of_units, leads_by

FEWEST_ROWS = 500  # fewer cannot tell a good combination from a lucky one
MOST_ROWS = 300_000  # a larger table is sampled
MAX_COLUMNS = 24  # of each kind. The first candidates are all their pairs
TAIL_MARGIN = 0.02  # the last rows are one stretch of time, on which a smaller lead is often luck

PROBE = GBDTSettings(
    rules=Rules(num_leaves=15, min_child_samples=20, reg_lambda=10.0),
    n_estimators=15,
    learning_rate=0.2,
    colsample_bytree=0.5,
)


def choose_combinations(
    train: Rows, valid: Rows | None, settings: GBDTSettings, run: Run
) -> Combinations:
    """Up to `settings.n_combinations`. They are kept only if the validation rows agree."""
    key_maker = KeyMaker.of(train, run.rng)
    none = Combinations(key_maker, [])
    can_be_encoded = set(settings.encodings) != {"binary"}
    if not (train.fields and settings.n_combinations and can_be_encoded):
        return none
    if len(train) < FEWEST_ROWS:
        return none

    found = Combinations(key_maker, _search(train, key_maker, settings, run))
    if valid is None or not found.chosen:
        return found

    loss = settings.loss_for(train)
    trial = run.aside("trying combinations: ")
    loss_with = hasty_loss(*_samples(train, valid, found, settings, run), loss, settings, trial)
    plain_train, plain_valid = _samples(train, valid, none, settings, run)
    loss_without = hasty_loss(plain_train, plain_valid, loss, settings, trial)
    margin = TAIL_MARGIN if train.in_time_order else 0.0
    return found if leads_by(margin, loss_with, loss_without, plain_valid, loss) else none


def _search(rows: Rows, key_maker: KeyMaker, settings: GBDTSettings, run: Run) -> list[Combination]:
    if len(rows) > MOST_ROWS:
        rows = rows.take(np.sort(run.rng.choice(len(rows), MOST_ROWS, replace=False)))
    loss = settings.loss_for(rows)
    encoder, x = encode_training(rows, Combinations(key_maker, []), settings.encodings, run.rng)
    sample = Sample.of(x, rows)
    probe_settings = replace(PROBE, shared_splits=settings.shared_splits)
    probe = boost(sample, None, loss, probe_settings, run.aside("combining columns: "))

    # What the probe has left unexplained, in the outputs that get encoded.
    scores = probe.scores(x).reshape(sample.y.shape)
    g, h = free_of_units(loss, sample).derivatives(sample.y, scores)
    outputs = common_outputs(rows)
    g = np.atleast_2d(g * rows.weights)[outputs]
    h = np.atleast_2d(h * rows.weights)[outputs]

    # A combination would let a number act on the score past its monotone constraint.
    parts = [
        part
        for part in _most_useful_parts(rows, encoder, probe)
        if part.is_field or part.column not in settings.monotone_constraints
    ]
    codes: dict[Part, Ints] = {part: key_maker.codes(part, rows) for part in parts}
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
        if len(pd.unique(rows.numbers[:, j])) > COARSE_BINS + 1:  # else the bins are exact already
            parts.append(Part("exact", j))
    return parts


def _samples(
    train: Rows, valid: Rows, combinations: Combinations, settings: GBDTSettings, run: Run
) -> tuple[Sample, Sample]:
    """The training and the validation rows, encoded with these combinations."""
    encoder, x = encode_training(train, combinations, settings.encodings, run.rng)
    return Sample.of(x, train), Sample.of(encoder.transform(valid), valid)
