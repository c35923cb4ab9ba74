"""Notice an answer that borrows code in place of writing it.

This catches shortcuts and slips. It is no sandbox.
"""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tinygbm_lab.course import PACKAGES

# What an answer may import, besides whatever the file imported when it was handed out.
ALLOWED = {
    *PACKAGES,
    "hypothesis",
    "numba",
    "numpy",
    "__future__",
    "bisect",
    "collections",
    "copy",
    "dataclasses",
    "functools",
    "heapq",
    "itertools",
    "math",
    "operator",
    "random",
    "typing",
}
PLAIN = ", ".join(sorted(ALLOWED - {*PACKAGES, "__future__"}))
RUNS_OTHER_CODE = {"__import__", "exec", "eval", "compile", "open"}


class Import(NamedTuple):
    name: str  # in full: `from a.b import c` gives "a.b.c"
    line: int

    @property
    def package(self) -> str:
        return self.name.split(".")[0]

    def is_from(self, module: str) -> bool:
        return self.name == module or self.name.startswith(f"{module}.")


def objection(
    answer: ast.Module, original: str, module: str, without: Collection[str]
) -> str | None:
    """The first way in which an answer borrows code, if there is one.

    `original` is the text of our version of the file, and `module` the name that it is imported by.
    `without` lists the names and the modules that would give this answer away.
    """
    ours = ast.parse(original)
    our_imports = list(_imports(ours))
    for imported in _imports(answer):
        if imported.is_from(module):
            return (
                f"Line {imported.line} imports {module}, the very module that you are to write. "
                "Write the function itself."
            )
        if not _is_allowed(imported, our_imports):
            return (
                f"Line {imported.line} imports {imported.name}. An answer is written from scratch, "
                f"in its own file. It may import what the file does already, and: {PLAIN}."
            )

    forbidden = {name for name in RUNS_OTHER_CODE if name not in original}
    for node in ast.walk(answer):
        if isinstance(node, ast.Name) and node.id in forbidden:
            return (
                f"Line {node.lineno} uses {node.id}. "
                "An answer may not load code or files from elsewhere."
            )

    for line, name in _names_from_elsewhere(_added_to(ours, answer)):
        for banned in without:
            if f".{banned}." in f".{name}.":
                return (
                    f"Line {line} uses {banned}, which would do this task for you. Do without it."
                )
    return None


def _is_allowed(imported: Import, our_imports: list[Import]) -> bool:
    if imported.package == "tinygbm_lab":  # which also holds the tasks' tests and our stand-ins
        return any(imported.is_from(ours.name.rpartition(".")[0]) for ours in our_imports)
    return imported.package in ALLOWED | {ours.package for ours in our_imports}


def _added_to(ours: ast.Module, answer: ast.Module) -> list[ast.stmt]:
    """The statements, functions and methods of the answer that our file does not have."""
    known = {ast.dump(statement) for statement in _statements(ours.body)}
    added = [one for one in _statements(answer.body) if ast.dump(one) not in known]
    # A class of the student's own counts whole, with the classes that it inherits from.
    our_classes = {node.name for node in ours.body if isinstance(node, ast.ClassDef)}
    classes = [node for node in answer.body if isinstance(node, ast.ClassDef)]
    return added + [node for node in classes if node.name not in our_classes]


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.ClassDef):
            yield from _statements(statement.body)
        else:
            yield statement


def _names_from_elsewhere(code: list[ast.stmt]) -> Iterator[tuple[int, str]]:
    """Each name that the code imports or reads, with its line, unless the code defines it."""
    nodes = [node for statement in code for node in ast.walk(statement)]
    defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    defined |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)

    for statement in code:
        for imported in _imports(statement):
            yield imported.line, imported.name
    for node in nodes:
        if isinstance(node, ast.Name) and node.id not in defined:
            yield node.lineno, node.id
        elif isinstance(node, ast.Attribute):
            yield node.lineno, node.attr


def _imports(tree: ast.AST) -> Iterator[Import]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield Import(alias.name, node.lineno)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield Import(f"{node.module}.{alias.name}", node.lineno)
