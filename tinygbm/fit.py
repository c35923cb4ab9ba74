"""Training a GBDT: turn the categories into numbers, then boost trees on all the numbers.

All three training functions of this project take the same arguments:

    train, valid    `Rows`: a matrix of numbers, the categorical columns (*fields*), and targets y
    settings        the numbers that you may tune
    run             the random generator `run.rng`, the progress bars, and the rule for stopping

On a first reading, take `run.choose(name, f)` to be just `f()`. The run also notes the answer, in
case the model is afterwards fitted again on all the rows.
"""

from typing import NamedTuple

from tinygbm.boost import Sample, boost
from tinygbm.categories.encodings import encode_training
from tinygbm.categories.search import choose_combinations
from tinygbm.departures.pair_search import choose_pairs
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

__all__ = ["GBDTFit", "GBDTSettings", "fit_gbdt"]


class GBDTFit(NamedTuple):
    model: TreeModel
    x: Floats  # the training rows exactly as the trees saw them: (rows, features)


def fit_gbdt(train: Rows, valid: Rows | None, settings: GBDTSettings, run: Run) -> GBDTFit:
    """Fit boosted trees. The validation rows, if there are any, decide when to stop."""
    loss = settings.loss_for(train)

    # Our addition: some columns, such as airport and hour, are also encoded together as one.
    combinations = run.choose(
        "combinations", lambda: choose_combinations(train, valid, settings, run)
    )

    # A tree asks "is x ≤ t?", so each category is replaced by numbers, such as its mean target.
    # The training rows are encoded here and never again. `encoder` is for new rows: it would
    # show a training row a mean that includes that row's own target.
    encoder, x = encode_training(train, combinations, settings.encodings, run.rng)

    train_sample = Sample.of(x, train)
    valid_sample = None if valid is None else Sample.of(encoder.transform(valid), valid)

    # Our addition: some sums and differences of two numbers become features too.
    n_numbers = train.numbers.shape[1]
    encoder.pairs = run.choose(
        "pairs", lambda: choose_pairs(train_sample, valid_sample, n_numbers, loss, settings, run)
    )
    train_sample = train_sample.with_pairs(encoder.pairs)
    valid_sample = None if valid_sample is None else valid_sample.with_pairs(encoder.pairs)

    forest = boost(train_sample, valid_sample, loss, settings, run)
    return GBDTFit(TreeModel(encoder, forest, loss.link, settings.learning_rate), train_sample.x)
