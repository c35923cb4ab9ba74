"""How a setting is declared: once, as a dataclass field with its default, its rule and its meaning.

    n_groups: int = whole(2, about="The number of groups.")

A family's estimator and the settings of its plain function both inherit such fields from one class.
So they have the same defaults, and `help` and the manual are made from the same words.
"""

import math
from collections.abc import Callable
from dataclasses import MISSING, Field, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

# In a type such as `int | Auto`: the setting may be None, and a fit then suits it to the table.
Auto: TypeAlias = Any


class NotSaved(str):
    """Stands for a parameter that was code, such as a loss object, in a model that was loaded."""


class Option(NamedTuple):
    """All that is declared of a setting, apart from its name and its default."""

    expected: str  # completes the sentence "It must be …"
    accepts: Callable[[Any], bool]
    optional: bool  # whether None is allowed
    about: str
    before: Any  # see `option`

    @property
    def allowed(self) -> str:
        return f"{self.expected} or None" if self.optional else self.expected

    def check(self, name: str, value: Any) -> None:
        is_allowed = self.optional if value is None else self.accepts(value)
        if not is_allowed:
            raise ValueError(f"{name} must be {self.allowed}, not {value!r}")


def option(
    default: Any,
    expected: str,
    accepts: Callable[[Any], bool] = lambda value: True,
    *,
    about: str,
    optional: bool = False,
    before: Any = MISSING,
) -> Any:
    """A dataclass field with a rule. None is allowed if it is `optional` or the default.

    before: for a new parameter, the value under which a model acts as it did before there was one.
    A saved model that lacks the parameter gets this value. Without it, it gets the default.
    """
    declared = Option(expected, accepts, optional or default is None, about, before)
    return field(default=default, metadata={"option": declared})


def like(owner: Any, name: str, default: Any = MISSING, about: str = "") -> Any:
    """A setting that another class declares, with its rule. Its default or its words may differ."""
    original = owner.__dataclass_fields__[name]
    declared = original.metadata["option"]
    return field(
        default=original.default if default is MISSING else default,
        metadata={"option": declared._replace(about=about or declared.about)},
    )


def option_of(parameter: Field[Any]) -> Option | None:
    """None for a plain field, such as one that a user's subclass adds."""
    return parameter.metadata.get("option")


def values_of(source: Any, owner: Any) -> dict[str, Any]:
    """The values that `source` has for all the fields of the class `owner`."""
    return {parameter.name: getattr(source, parameter.name) for parameter in fields(owner)}


def check_options(settings: Any, for_update: bool = False) -> None:
    """Raise ValueError for the first setting that breaks its rule.

    An update needs none of the parameters that hold code, so it does without those not saved.
    """
    for parameter in fields(settings):
        value = getattr(settings, parameter.name)
        declared = option_of(parameter)
        if declared is not None and not (for_update and isinstance(value, NotSaved)):
            declared.check(parameter.name, value)


# The usual kinds of setting. Each passes its further arguments on to `option`.


def is_whole(value: Any, low: float = 1, high: float = math.inf) -> bool:
    if isinstance(value, bool) or not isinstance(value, Integral):
        return False
    return low <= int(value) <= high


def whole(default: int | None, low: int = 1, high: float = math.inf, **more: Any) -> Any:
    """A whole number from `low` to `high`."""
    limits = f"from {low} to {high}" if high < math.inf else f"from {low} up"
    return option(
        default, f"a whole number {limits}", lambda value: is_whole(value, low, high), **more
    )


def real(default: float | None, interval: str, **more: Any) -> Any:
    """A number in an interval that is written as in mathematics, such as "(0, 1]"."""
    low, high = map(float, interval[1:-1].split(","))

    def accepts(value: Any) -> bool:
        if not isinstance(value, Real):
            return False
        number = float(value)
        above = number >= low if interval.startswith("[") else number > low
        below = number <= high if interval.endswith("]") else number < high
        return above and below

    return option(default, f"a number in {interval}", accepts, **more)


def choice(*names: str, **more: Any) -> Any:
    """One of these names. The first is the default."""

    def accepts(value: Any) -> bool:
        return isinstance(value, str) and value in names

    return option(names[0], "one of " + ", ".join(map(repr, names)), accepts, **more)


def flag(default: bool | None, **more: Any) -> Any:
    return option(
        default, "True or False", lambda value: isinstance(value, bool | np.bool_), **more
    )


def widths(default: tuple[int, ...], **more: Any) -> Any:
    """The widths of a network's hidden layers."""

    def accepts(value: Any) -> bool:
        return isinstance(value, tuple | list) and all(map(is_whole, value))

    return option(default, "a tuple of layer widths", accepts, **more)


def columns(**more: Any) -> Any:
    """The names of some columns. They are checked when there is a table."""
    return option(None, "a list of column names", **more)
