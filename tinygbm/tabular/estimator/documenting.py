"""An estimator's docstring, with every parameter that it has or inherits.

The words come from the parameters' own declarations. The manual's tables are made from them too.
"""

import inspect
import textwrap
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple, TypeVar

from tinygbm.tabular.estimator.other_names import explain_unknown_names
from tinygbm.tabular.options import option_of

HEADING = "Parameters\n----------\n"

EstimatorClass = TypeVar("EstimatorClass", bound=type)


class Description(NamedTuple):
    name: str
    type: str  # in words, such as "a whole number from 1 up"
    default: str  # as Python source
    text: str


def own_parameters(family: Any) -> list[Description]:
    """The parameters that this class declares itself, in that order."""
    by_name = {parameter.name: parameter for parameter in fields(family)}
    descriptions = []
    for name in inspect.get_annotations(family):
        if name in by_name and (declared := option_of(by_name[name])):
            default = repr(by_name[name].default).replace("'", '"')
            descriptions.append(Description(name, declared.allowed, default, declared.about))
    return descriptions


def all_parameters(estimator: type) -> list[Description]:
    """The family's own parameters, and then those of each class above it.

    If two classes have the same parameter, the one nearer to the estimator counts.
    """
    by_name: dict[str, Description] = {}
    for family in filter(is_dataclass, estimator.__mro__):
        for description in own_parameters(family):
            by_name.setdefault(description.name, description)
    return list(by_name.values())


def documented(estimator: EstimatorClass) -> EstimatorClass:
    """A class decorator that adds all the parameters, with their defaults, to the docstring.

    The constructor also learns to say which of them another library's name stands for. If a
    parameter means less for this task than for its family, the class's `own_descriptions` has the
    parts of the `Description` that differ, or None if the parameter does not apply at all.
    """
    explain_unknown_names(estimator)
    if estimator.__doc__ is None:  # `python -OO` strips docstrings
        return estimator

    entries = []
    for parameter in all_parameters(estimator):
        for_this_task = getattr(estimator, "own_descriptions", {}).get(parameter.name, {})
        if for_this_task is None:
            continue
        parameter = parameter._replace(**for_this_task)
        entries.append(f"{parameter.name} : {parameter.type}, default={parameter.default}\n")
        entries.append(textwrap.indent(textwrap.fill(parameter.text, 96), "    ") + "\n")
    summary = inspect.cleandoc(estimator.__doc__)
    estimator.__doc__ = f"{summary}\n\n{HEADING}{''.join(entries)}"
    return estimator
