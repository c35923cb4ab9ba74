"""Read a student's file in the same way on every version of Python.

A student may write on a newer Python than the grader's. So every version holds an answer to the
language of the oldest one that we support, and the student hears of it at their first check. The
exception is the looser f-strings of Python 3.12, which people write unawares: those are translated.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytokens
from pytokens import TokenType

OLDEST = (3, 10)
QUOTES = "'\""
# What later versions added to the modules that an answer may import.
NEWER_NAMES = {
    "copy": ["replace"],
    "functools": ["Placeholder"],
    "heapq": ["heapify_max", "heappop_max", "heappush_max", "heappushpop_max", "heapreplace_max"],
    "itertools": ["batched"],
    "math": ["cbrt", "exp2", "fma", "sumprod"],
    "operator": ["call", "is_none", "is_not_none"],
    "random": ["binomialvariate"],
    "typing": ["LiteralString", "Never", "NotRequired", "Required", "Self", "Unpack", "override"],
}


def read_source(path: Path) -> str:
    """The text of a Python file, whichever editor saved it."""
    return path.read_text("utf-8-sig", errors="replace")


def parse(text: str, filename: str) -> ast.Module:
    return ast.parse(with_older_f_strings(text), filename, feature_version=OLDEST)


def with_older_f_strings(text: str) -> str:
    """The same program, with f-strings that Python 3.10 reads. Every line keeps its number."""
    with suppress(pytokens.TokenizeError, SyntaxError, IndexError):  # the parser will say why
        for start, end, new in sorted(_edits(text), reverse=True):
            text = text[:start] + new + text[end:]
    return text


def _edits(text: str) -> Iterator[tuple[int, int, str]]:
    """Before 3.12, the braces could hold no backslash, comment or line break, nor the outer quote.

    So a text with a backslash is spelt out in numbers, and the outer quotes are tripled.
    """
    openings = []  # where the opening quotes stand, of the f-strings that we are in
    for token in pytokens.tokenize(text):
        start, end = token.start_index, token.end_index
        piece = text[start:end]
        if token.type == TokenType.fstring_start:
            openings.append(range(start + len(piece.rstrip(QUOTES)), end))
        elif openings and token.type == TokenType.string and "\\" in piece:
            yield start, end, f"bytes({list(str(ast.literal_eval(piece)).encode())}).decode()"
        elif openings and token.type == TokenType.comment:
            yield start, end, ""
        elif token.type == TokenType.fstring_end:
            opening = openings.pop()
            inside = text[opening.stop : start]
            if len(piece) == 1 and (piece in inside or "\n" in inside):
                quote = QUOTES.replace(text[openings[0].start], "") if openings else piece
                yield opening.start, opening.stop, 3 * quote
                yield start, end, 3 * quote


def require_nothing_newer(tree: ast.Module) -> None:
    """Refuse what Python 3.10 lacks, and `parse` lets through."""
    for line, what in _newer_things(tree):
        raise AssertionError(
            f"Line {line} uses {what}, which Python 3.10 lacks. "
            "An answer must run on every version from that one on, so do without it."
        )


def _newer_things(tree: ast.Module) -> Iterator[tuple[int, str]]:
    spellings = {}  # from the way in which the file may write a newer name, to that name
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                for name in NEWER_NAMES.get(alias.name, []):
                    spellings[f"{alias.asname or alias.name}.{name}"] = f"{alias.name}.{name}"
        elif isinstance(node, ast.ImportFrom):
            imported = [alias.name for alias in node.names]
            for name in NEWER_NAMES.get(node.module or "", []):
                if name in imported:
                    yield node.lineno, f"{node.module}.{name}"
                elif "*" in imported:
                    spellings[name] = f"{node.module}.{name}"

    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in spellings:
            yield node.lineno, spellings[ast.unparse(node)]
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
            items = node.slice.elts
            has_brackets = not items or items[0].col_offset != node.slice.col_offset
            if not has_brackets and any(isinstance(item, ast.Starred) for item in items):
                yield node.lineno, "a * in an index"
