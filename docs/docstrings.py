"""Our docstrings are written to be read as plain text. This prepares them for the API pages."""

import ast
import inspect
import re
import sys
import textwrap
from dataclasses import is_dataclass
from itertools import groupby, pairwise, takewhile
from typing import TYPE_CHECKING, Any

from tinygbm.tabular.estimator.base import Estimator

if TYPE_CHECKING:  # the tests import this file, and need no Sphinx
    from sphinx.application import Sphinx

ARGUMENT = re.compile(r"^(\w+(?:, \w+)*): ")  # as in "x: (rows, features)."

# An estimator has many more members, through which it works with the parts that all of them share.
FOR_USERS = re.compile(
    r"fit|partial_fit|predict(_\w+)?|decision_function|score|evaluate|recommend|prepare"
    r"|save|load|[gs]et_params|paper|adopt|settings|explain|apply|trace|trees_to_dataframe"
    r"|tree_to_text|plot_tree|category_trees|neighbours|vectors|[a-z]\w+_"
)


def as_restructured_text(lines: list[str]) -> list[str]:
    """An indented paragraph keeps its layout, and each described argument starts a paragraph."""
    result = []
    for has_text, group in groupby(lines, key=lambda line: bool(line.strip())):
        paragraph = list(group)
        if not has_text:
            result.append("")
        elif paragraph[0].startswith("    "):
            result += [".. code-block:: text", "", *paragraph]
        else:
            for previous, line in pairwise([".", *paragraph]):
                if ARGUMENT.match(line) and previous.endswith("."):  # and not in mid-sentence
                    result += ["", ARGUMENT.sub(r"**\1**: ", line)]
                else:
                    result.append(line)
    return result


def is_record(thing: Any) -> bool:
    """A dataclass or named tuple. An estimator's fields are in its docstring already."""
    if not inspect.isclass(thing) or issubclass(thing, Estimator):
        return False
    return is_dataclass(thing) or hasattr(thing, "_fields")


def declared_fields(record: type) -> list[str]:
    """The lines of source that declare its fields, inherited ones first, with their comments."""
    declared = []
    for family in filter(is_record, reversed(record.__mro__)):
        source = textwrap.dedent(inspect.getsource(family))
        lines = source.splitlines()
        fields = [
            node
            for node in ast.iter_child_nodes(ast.parse(source).body[0])
            if isinstance(node, ast.AnnAssign)
        ]
        if fields:
            start = fields[0].lineno - 1
            while lines[start - 1].lstrip().startswith("#"):
                start -= 1
            declared += lines[start : fields[-1].end_lineno]
    return declared


def _prepare(app: "Sphinx", what: str, name: str, thing: Any, _: Any, lines: list[str]) -> None:
    if what == "module":  # the rest is a guide to its file, which the source's page shows
        lines[:] = [*takewhile(bool, lines), ""]
        return
    lines[:] = as_restructured_text(lines)
    if what == "property" and lines:  # napoleon takes what precedes the first colon for a type
        lines[0] = f": {lines[0]}"
    if what == "class" and is_record(thing):
        lines += ["", ".. code-block:: python", "", *declared_fields(thing), ""]


def _shorten_signature(
    app: "Sphinx", what: str, name: str, thing: Any, *_: Any
) -> tuple[str, None] | None:
    """A record's types and defaults stand under its docstring, so its signature has only names."""
    if what != "class" or not is_record(thing):
        return None
    signature = inspect.signature(thing)
    bare = [inspect.Parameter(one.name, one.kind) for one in signature.parameters.values()]
    return str(inspect.Signature(bare)), None


def _skip(app: "Sphinx", what: str, name: str, thing: Any, *_: Any) -> bool | None:
    """Leave out an estimator's inner workings, and fields that would be listed a second time."""
    page = app.env.current_document
    owner = getattr(sys.modules.get(page.autodoc_module), page.autodoc_class, None)
    if inspect.isclass(owner) and issubclass(owner, Estimator) and not FOR_USERS.fullmatch(name):
        return True
    is_in_tuple = (inspect.getdoc(thing) or "").startswith("Alias for field number")
    holds_function = what == "class" and inspect.isfunction(thing) and thing.__name__ != name
    return True if is_in_tuple or holds_function or thing is None else None


def setup(app: "Sphinx") -> dict[str, bool]:
    app.connect("autodoc-process-docstring", _prepare, priority=400)  # before napoleon
    app.connect("autodoc-process-signature", _shorten_signature)
    app.connect("autodoc-skip-member", _skip)
    return {"parallel_read_safe": True}
