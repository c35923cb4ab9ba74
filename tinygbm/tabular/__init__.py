"""What every model shares, apart from its algorithm.

What a plain training function is handed. These need no pandas:

    rows          a table once it is read: numbers in a matrix, and categories as ids
    run           the random numbers and the stopping rule of one fit
    options       how a setting is declared
    holdout       which rows train and which validate
    parts         a large table, dealt into parts
    order         all that follows from rows being in time order
    trend         a line through time, which goes on past the last row
    refit         the second fit, on all rows
    links         from raw scores to predictions
    metrics       how good those are
    ranking       how good a list of recommendations is
    eval_metric   a metric that decides when to stop

The rest lies between a user's frame and those functions:

    reading/          from a user's cells to rows
    estimator/        what all estimators share
    updating/         what the updates of all the families share
    storage/          the model file
    sklearn_errors    the errors that scikit-learn's users expect
"""

from typing import TYPE_CHECKING

from tinygbm.runtime.lazy import lazily

if TYPE_CHECKING:
    from tinygbm.tabular.holdout import Split, hold_out
    from tinygbm.tabular.metrics import auc, average_precision, log_loss, mae, rmse
    from tinygbm.tabular.reading.labelled import read_training_rows
    from tinygbm.tabular.reading.lists import ndcg_at_k, recall_at_k
    from tinygbm.tabular.reading.schema import FrameReader
    from tinygbm.tabular.refit import fit_and_refit
    from tinygbm.tabular.rows import Rows
    from tinygbm.tabular.run import Run
    from tinygbm.tabular.updating.broken import BrokenBatch

__all__ = [
    "BrokenBatch",
    "FrameReader",
    "Rows",
    "Run",
    "Split",
    "auc",
    "average_precision",
    "fit_and_refit",
    "hold_out",
    "log_loss",
    "mae",
    "ndcg_at_k",
    "read_training_rows",
    "recall_at_k",
    "rmse",
]

__getattr__, __dir__ = lazily(
    __name__,
    {
        "BrokenBatch": "updating.broken",
        "FrameReader": "reading.schema",
        "Rows": "rows",
        "Run": "run",
        "Split": "holdout",
        "auc": "metrics",
        "average_precision": "metrics",
        "fit_and_refit": "refit",
        "hold_out": "holdout",
        "log_loss": "metrics",
        "mae": "metrics",
        "ndcg_at_k": "reading.lists",
        "read_training_rows": "reading.labelled",
        "recall_at_k": "reading.lists",
        "rmse": "metrics",
    },
)
