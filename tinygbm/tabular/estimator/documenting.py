"""An estimator's docstring, with every parameter that it has or inherits.

A class that declares parameters describes them at the end of its own docstring, in numpydoc's
"Parameters" section. It gives no defaults there, because the dataclass fields already hold them.
`documented` gathers those sections for `help`, and the manual's tables are made from them too.
"""

import inspect
import re
import textwrap
from dataclasses import fields
from typing import NamedTuple, TypeVar

from tinygbm.tabular.estimator.other_names import explain_unknown_names
from tinygbm.tabular.estimator.sklearn_api import Parameters

HEADING = "Parameters\n----------\n"
ENTRY = re.compile(r"^(\w+) : (.+)\n((?: {4}.+\n?)+)", re.MULTILINE)  # name : type, then its text

EstimatorClass = TypeVar("EstimatorClass", bound=type[Parameters])


class Description(NamedTuple):
    name: str
    type: str  # in words, such as "int or None"
    default: str  # as Python source
    text: str


def own_parameters(family: type[Parameters]) -> list[Description]:
    """The parameters that this class describes in its own docstring, in that order."""
    docstring = inspect.cleandoc(family.__doc__ or "")
    _, _, section = docstring.partition(HEADING)
    defaults = {field.name: field.default for field in fields(family)}

    descriptions = []
    for name, type_in_words, indented_text in ENTRY.findall(section):
        default = repr(defaults[name]).replace("'", '"')
        text = textwrap.dedent(indented_text).strip()
        descriptions.append(Description(name, type_in_words, default, text))
    return descriptions


def all_parameters(estimator: type[Parameters]) -> list[Description]:
    """The family's own parameters, and then those of each class above it.

    If two classes describe the same parameter, the one nearer to the estimator counts.
    """
    by_name: dict[str, Description] = {}
    for family in estimator.__mro__:
        if issubclass(family, Parameters):
            for description in own_parameters(family):
                by_name.setdefault(description.name, description)
    return list(by_name.values())


def documented(estimator: EstimatorClass) -> EstimatorClass:
    """A class decorator that adds all the parameters, with their defaults, to the docstring.

    The constructor also learns to say which of them another library's name stands for.
    """
    explain_unknown_names(estimator)
    if estimator.__doc__ is None:  # `python -OO` strips docstrings
        return estimator

    entries = []
    for parameter in all_parameters(estimator):
        entries.append(f"{parameter.name} : {parameter.type}, default={parameter.default}\n")
        entries.append(textwrap.indent(parameter.text, "    ") + "\n")
    summary = inspect.cleandoc(estimator.__doc__)
    estimator.__doc__ = f"{summary}\n\n{HEADING}{''.join(entries)}"
    return estimator
