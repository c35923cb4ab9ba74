"""The parameters that every estimator has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinygbm.tabular.estimator.sklearn_api import Parameters
from tinygbm.tabular.eval_metric import METRICS, is_metric
from tinygbm.tabular.options import NotSaved, columns, flag, is_whole, option, real
from tinygbm.tabular.rows import Name


def _is_thread_count(value: Any) -> bool:
    return is_whole(value, low=-np.inf) and value != 0


def _is_seed(value: Any) -> bool:
    return is_whole(value, low=0) or isinstance(value, np.random.RandomState | np.random.Generator)


@dataclass(kw_only=True, eq=False, repr=False)
class SharedParameters(Parameters):
    categorical: Sequence[Name] | None = columns(
        about="Further columns to treat as categories, such as ids that look like "
        "numbers. Columns of pandas's category dtype, and of names, already are."
    )
    ordinal: Sequence[Name] | None = columns(
        about="Numeric columns to use both as a number and as a category."
    )
    multi_valued: Mapping[Name, str] | None = option(
        None,
        "a dict",
        about="The columns whose cells hold several values, as `{column: separator}`. Cells may "
        "also be lists.",
    )
    text: Sequence[Name] | None = columns(
        about="Further columns to read as words. Columns of sentences already are."
    )
    time: Name | None = option(
        None,
        "the name of a column",
        lambda value: isinstance(value, str) or is_whole(value, low=0),
        about="The column of dates or numbers that says when each row happened. The rows may then "
        "come in any order.",
    )
    validation: str | None = option(
        None,
        "one of 'random', 'tail'",
        lambda value: isinstance(value, str) and value in ("random", "tail"),
        about='Which rows are held out to decide when training stops. `"random"` draws them at '
        'random. `"tail"` says that the rows are in time order, and holds out the last ones. '
        '`None` is `"tail"` if there is a `time`, or a column of dates in whose order the rows '
        "stand.",
    )
    validation_fraction: float = real(
        0.1,
        "[0, 1)",
        about="The share of the rows that is held out when `fit` gets no `eval_set`. With "
        "`refit`, at least 30 rows are, or a third of them. Under 10 rows are never held out.",
    )
    refit: bool = flag(
        True,
        about="Once the held-out rows have chosen how long to train, fit again on all the rows. "
        "This doubles the time.",
    )
    eval_metric: str | Callable[..., Any] | None = option(
        None,
        f"a function or one of {list(METRICS)}",
        is_metric,
        about='What decides when to stop, in place of the loss: `"rmse"`, `"mae"`, `"r2"`, '
        '`"log_loss"`, `"accuracy"`, `"auc"`, `"average_precision"`, or a function of `(y, '
        "prediction)`.",
    )
    random_state: Any = option(
        0,
        "a whole number from 0 up",
        _is_seed,
        optional=True,
        about="The seed of the random numbers. The same seed gives the same model, for any "
        "`n_jobs`. A NumPy `RandomState` or `Generator` is asked for one.",
    )
    n_jobs: int | None = option(
        None,
        "a whole number other than 0",
        _is_thread_count,
        about="The number of threads. `None` takes as many as the process is allowed.",
    )
    verbose: bool | int | None = option(
        None,
        "True or False",
        about="Whether to show progress on standard error. `None` shows it only on a terminal or "
        "in a notebook.",
    )

    def seed(self) -> int | None:
        """`random_state` as a number."""
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(self.random_state.bytes(4), "little")
        return 0 if isinstance(self.random_state, NotSaved) else self.random_state
