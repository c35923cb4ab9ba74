"""Find each formula's code and test, by the tags in docstrings and the marks on tests.

The annotated papers name a formula in a block such as `:::{annotated} DeepGBM Eq. 2`. The site then
shows what is found here beside the block's text.
"""

import ast
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "docs" / "annotated-deepgbm.md", ROOT / "docs" / "annotated-gbcent.md"]
LIBRARY = ("tinygbm", "nn", "distill", "gbcent")

TAG = re.compile(r"\[((?:DeepGBM|GB-CENT) [^\]]+)\]")
MARK = re.compile(r"mark\.equation\('([^']+)'\)")
BLOCK = re.compile(r"^:::\{annotated\} (.+)$", re.MULTILINE)


class Function(NamedTuple):
    """A function, class or method, as its file now has it."""

    path: str  # from the root of the project
    name: str  # "function", or "Class.method"
    line: int
    source: str
    formulas: list[str]  # that it is tagged or marked with


class Shown(NamedTuple):
    """What stands beside one block."""

    code: list[Function]
    tests: list[Function]


@cache
def functions(*folders: str) -> list[Function]:
    paths = sorted(path for folder in folders for path in (ROOT / folder).rglob("*.py"))
    return [function for path in paths for function in _functions_in(path)]


def _functions_in(path: Path) -> Iterator[Function]:
    text = path.read_text("utf-8")
    lines = text.splitlines()
    for name, node in _named_definitions(ast.parse(text)):
        first_line = min([node.lineno] + [decorator.lineno for decorator in node.decorator_list])
        source = textwrap.dedent("\n".join(lines[first_line - 1 : node.end_lineno]))
        decorators = " ".join(map(ast.unparse, node.decorator_list))
        formulas = TAG.findall(ast.get_docstring(node) or "") + MARK.findall(decorators)
        yield Function(path.relative_to(ROOT).as_posix(), name, first_line, source, formulas)


def _named_definitions(module: ast.Module) -> Iterator[tuple[str, ast.FunctionDef | ast.ClassDef]]:
    for node in module.body:
        if isinstance(node, ast.FunctionDef):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            yield node.name, node
            for member in node.body:
                if isinstance(member, ast.FunctionDef):
                    yield f"{node.name}.{member.name}", member


def shown_for(argument: str) -> Shown:
    """A block's argument lists formulas, or functions as `path::name`, with commas between them."""
    shown = Shown([], [])
    for name in argument.split(", "):
        code = [f for f in functions(*LIBRARY) if name in [*f.formulas, f"{f.path}::{f.name}"]]
        tests = [test for test in functions("tests") if name in test.formulas]
        if not code:
            raise ValueError(f"no function is tagged [{name}], or has that name")
        if not tests and "::" not in name:
            raise ValueError(f"no test is marked with {name}")
        shown.code.extend(function for function in code if function not in shown.code)
        shown.tests.extend(test for test in tests if test not in shown.tests)
    return shown


def check_pages(texts: list[str]) -> None:
    """Raise ValueError unless every formula has one block, one function, and a test."""
    blocks: dict[str, int] = defaultdict(int)
    for argument in BLOCK.findall("\n".join(texts)):
        shown_for(argument)
        for name in argument.split(", "):
            blocks[name] += 1

    for function in [*functions(*LIBRARY), *functions("tests")]:
        for name in function.formulas:
            if blocks[name] != 1:
                raise ValueError(f"{name} needs one block in the annotated papers")
    tags = [name for function in functions(*LIBRARY) for name in function.formulas]
    if len(tags) != len(set(tags)):
        raise ValueError("two functions are tagged with the same formula")
