"""Functions in source text: blanking them for a handout, and putting ours back in a student's file.

A function is named "function" or "Class.method". Its lines are found by name and indentation, with
no parsing, so that one with a syntax error can still be cut out.
"""

import ast
import re
from collections.abc import Sequence

from tinygbm_lab.course import portable

BLANK = "raise NotImplementedError"
YOUR_TURN = f"{BLANK}  # your turn: task"

# How a statement begins: with a decorator, a keyword or an assignment. Closing brackets, comments
# and stray text do not match, so they never end a function's body.
STATEMENT = r"(@\w|(def|class|import|from|if|for|try)\b|\w[\w, ]*(:.*)? = )"

STUB = " " * 16 + "pass"  # a body that is indented further than any function's or method's header


def body_lines(lines: Sequence[str], function: str) -> range | None:
    """The indices of the lines after a function's signature, or None if it is not there."""
    span = range(len(lines))
    for depth, name in enumerate(function.split(".")):
        indentation = r"[ \t]+" if depth > 0 else ""
        header = _first_match(rf"{indentation}(def|class) {re.escape(name)}\b", lines, span)
        if header is None:
            return None
        span = _body_under(header, lines, span.stop)
    return span


def _body_under(header: int, lines: Sequence[str], stop: int) -> range:
    """The body of the def or class that starts on the line `header`. It ends by the line `stop`."""
    start = _last_line_of_signature(header, lines, stop) + 1

    # The body ends at the first statement that is indented no further than the header.
    indent = len(lines[header]) - len(lines[header].lstrip())
    end = _first_match(rf"[ \t]{{0,{indent}}}{STATEMENT}", lines, range(start, stop))
    return range(start, stop if end is None else end)


def _last_line_of_signature(header: int, lines: Sequence[str], stop: int) -> int:
    for i in range(header, stop):
        code, _, _comment = lines[i].partition("#")
        if code.rstrip().endswith(":"):
            return i
    return header


def _first_match(pattern: str, lines: Sequence[str], span: range) -> int | None:
    for i in span:
        if re.match(pattern, lines[i]):
            return i
    return None


def find(tree: ast.Module, function: str) -> ast.FunctionDef | None:
    node: ast.AST | None = tree
    for name in function.split("."):
        node = _child_named(name, node)
    return node if isinstance(node, ast.FunctionDef) else None


def _child_named(name: str, parent: ast.AST | None) -> ast.AST | None:
    for child in getattr(parent, "body", []):
        if getattr(child, "name", None) == name:
            return child
    return None


def blanked(source: str, function: str, task: str) -> str:
    """The source with one function's body taken out. Its docstring stays."""
    lines = source.split("\n")
    node = find(ast.parse(source), function)
    span = body_lines(lines, function)
    assert node is not None
    assert span is not None

    first_statement = node.body[0]
    start = first_statement.end_lineno if ast.get_docstring(node) else span.start
    indentation = " " * first_statement.col_offset
    lines[start : node.end_lineno] = [f"{indentation}{YOUR_TURN} {task} in TASKS.md"]
    return "\n".join(lines)


def isolated(answer: str, original: str, others: Sequence[str], filename: str) -> ast.Module:
    """A student's file in which the functions of the other tasks are ours.

    That way only this task can fail. The student's own lines keep their numbers. Ours get line 0,
    which no message points at.
    """
    theirs = portable.parse(_with_stubs(answer, others), filename)
    ours = ast.parse(original)
    for node in ast.walk(ours):
        if hasattr(node, "lineno"):
            vars(node).update(lineno=0, end_lineno=0, col_offset=0, end_col_offset=0)

    for function in others:
        stub = find(theirs, function)
        solved = find(ours, function)
        if stub and solved:
            stub.args = solved.args
            stub.body = solved.body
            stub.decorator_list = solved.decorator_list
    return theirs


def _with_stubs(source: str, functions: Sequence[str]) -> str:
    """The source with `pass` for these functions' bodies, so that their syntax errors are gone."""
    lines = source.split("\n")
    for function in functions:
        span = body_lines(lines, function)
        if span:
            padding = [""] * (len(span) - 1)  # keeps the numbers of the later lines
            lines[span.start : span.stop] = [STUB, *padding]
    return "\n".join(lines)


def blank_functions(node: ast.AST) -> set[str]:
    """The functions in it that are still as they were handed out: a docstring and the raise."""
    names = set()
    for part in ast.walk(node):
        if isinstance(part, ast.FunctionDef):
            statements = part.body[1:] if ast.get_docstring(part) else part.body
            if [ast.unparse(statement) for statement in statements] == [BLANK]:
                names.add(part.name)
    return names
