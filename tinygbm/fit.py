"""Training a GBDT: turn the categories into numbers, then boost trees on all the numbers.

All three training functions of this project take the same arguments:

    train, valid    `Rows`: a matrix of numbers, the categorical columns (*fields*), and targets y
    settings        the numbers that you may tune
    run             the random generator `run.rng`, the progress bars, and the rule for stopping
"""

from dataclasses import replace

from tinygbm.boost import boost
from tinygbm.categories.encodings import encode_training
from tinygbm.categories.keys import NO_COMBINATIONS
from tinygbm.categories.search import choose_combinations, choose_encodings
from tinygbm.categories.sums import PartEncoder
from tinygbm.departures.balance import NEED_BALANCE, balancing_step
from tinygbm.departures.pair_search import choose_pairs
from tinygbm.departures.pairs import with_pairs
from tinygbm.departures.timeless import with_or_without_time
from tinygbm.model import GBDTFit, TreeModel
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

__all__ = ["GBDTFit", "GBDTSettings", "fit_gbdt"]


def fit_gbdt(train: Rows, valid: Rows | None, settings: GBDTSettings, run: Run) -> GBDTFit:
    """Fit boosted trees. The validation rows, if there are any, decide when to stop."""
    settings = settings.for_rows(train, valid)  # fills in the defaults that suit the table
    settings.encodings = settings.encodings or choose_encodings(train, valid, settings, run)

    combinations = NO_COMBINATIONS
    if settings.n_combinations > 0:  # our addition: columns such as airport and hour, joined as one
        combinations = choose_combinations(train, valid, settings, run)

    # A tree asks "is x ≤ t?", so each category is replaced by numbers, such as its mean target.
    # The training rows are encoded here and never again. `encoder` is for new rows: it would
    # show a training row a mean that includes that row's own target.
    x_of_part = None
    if train.whole is None:
        encoder, x = encode_training(train, combinations, settings.encodings, run.rng)
    else:  # our addition: on a large table, `train` is a sample that leads to the other rows
        for_parts = PartEncoder.of(train, combinations, settings.encodings)
        encoder = for_parts.encoder
        x_of_part = for_parts.transform
        x = x_of_part(train)

    if settings.n_pairs > 0:  # our addition: sums and differences of two numbers, as features
        encoder.pairs = choose_pairs(train, x, valid, encoder, settings, run)
        x = with_pairs(x, encoder.pairs)

    encoded_train = train.encoded_as(x)
    encoded_valid = None if valid is None else encoder.encode(valid)
    if train.time_feature is not None:  # our addition: the time may mislead the trees
        x = with_or_without_time(encoded_train, encoded_valid, settings, run)
        encoded_train = train.encoded_as(x)
    encoded_train.whole = train.whole and replace(train.whole, encode=x_of_part)
    forest = boost(encoded_train, encoded_valid, settings, run)

    step = 0.0
    if isinstance(settings.loss, NEED_BALANCE):  # our addition, for totals and for quantiles
        step = balancing_step(forest, encoded_train, encoded_valid, settings.loss, settings.step)
        forest = replace(forest, start=forest.start + step)

    link = settings.loss_for(train).link  # how a raw score becomes a prediction
    mean_weight = float(train.weights.mean())
    model = TreeModel(
        encoder, forest, link, settings.learning_rate, step=step, mean_weight=mean_weight
    )
    return GBDTFit(model, x, x_of_part)
