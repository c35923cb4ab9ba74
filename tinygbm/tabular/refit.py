"""The refit: once the validation rows have made their choices, learn from those rows too."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from tinygbm.tabular.holdout import Data, Split
from tinygbm.tabular.run import Run


class Refittable(Protocol):
    def for_refit(self, first: Any, split: Any, run: Run) -> Any:
        """These settings, with what a first fit chose written in. `first` is that fit's result."""


Settings = TypeVar("Settings", bound=Refittable)
Result = TypeVar("Result")


def fit_and_refit(
    fit: Callable[[Data, Data | None, Settings, Run], Result],
    split: Split[Data],
    settings: Settings,
    run: Run,
) -> Result:
    """Call a training function, such as `fit_gbdt`. If the split asks for a refit, call it twice.

    The second call gets all the rows, and so has none to validate on. Its settings say what the
    first one chose: how many steps to take, which columns to combine, which trees to keep.
    """
    first = fit(split.train, split.valid, settings, run)
    if run.before_refit is not None:
        run.before_refit(first)
    if split.refit is None:
        return first

    chosen = settings.for_refit(first, split, run)
    del first  # or two models would be in memory at once
    return fit(split.refit, None, chosen, run.aside("refit "))
