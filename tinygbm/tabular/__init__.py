"""What every model shares, apart from its algorithm.

To call a model's plain training function, read these:

    rows        a table once it is read: numbers in a matrix, and categories as ids
    run         the random numbers, the progress bars and the stopping rule of one fit
    holdout     which rows train and which validate
    refit       the second fit, on all rows

The rest is plumbing, between a user's frame and those functions:

    columns, frame, target, labelled    reading a frame and its target
    dates                               a date's weekday, day of the year and hour
    groups                              rows that must stay together
    ids, id_columns                     the ids of a table, as rows of an embedding table
    links, metrics                      from raw scores to predictions, and how good those are
    eval_metric                         a metric that decides when to stop
    ranking                             how good a list of recommendations is
    progress                            the losses of a fit, step by step
    options, sklearn_api, estimator     the base of every estimator
    documenting                         its docstring, with every parameter
    other_names                         what other libraries call our parameters
    storage                             the model file
"""

from tinygbm.tabular.frame import FrameReader
from tinygbm.tabular.holdout import Split, hold_out
from tinygbm.tabular.labelled import read_training_rows
from tinygbm.tabular.metrics import auc, average_precision, log_loss, mae, rmse
from tinygbm.tabular.ranking import ndcg_at_k, recall_at_k
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

__all__ = [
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
