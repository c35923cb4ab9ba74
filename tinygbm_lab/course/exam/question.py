"""What a question is, and what its kinds are written with.

A kind is a function that draws small numbers, and has the library work out the answers. Beside each
answer it gives the sum that a student would do. A test works that sum out, and compares.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tinygbm.runtime import Floats

POINTS = 2  # for each part
CLEAR = 0.05  # where a student must compare two numbers, they differ by at least this much
MOST_DRAWS = 2000


class Sum(NamedTuple):
    """A part whose answer is a number."""

    ask: str
    answer: float
    method: str  # in words
    arithmetic: str  # the same, with this question's numbers


class Choice(NamedTuple):
    """A part whose answer is one of some options."""

    ask: str
    options: dict[str, bool]  # whether each is right
    method: str


class Question(NamedTuple):
    text: str  # Markdown
    parts: list[Sum | Choice]


class Unsound(Exception):
    """The numbers give a tie, or are too special to show what a student knows."""


def require(condition: Any) -> None:
    if not condition:
        raise Unsound


def require_apart(values: Iterable[float]) -> None:
    require(all(high - low >= CLEAR for low, high in pairwise(sorted(values))))


class Dice(random.Random):
    def whole(self, low: int, high: int, *shape: int) -> Any:
        """Whole numbers from low to high, as floats. None is 0, which would hide a slip."""
        return self._among([n for n in range(low, high + 1) if n != 0], shape)

    def distinct(self, low: int, high: int, n: int) -> Floats:
        """As `whole`, and no two alike, so that taking the wrong one gives a wrong answer."""
        return np.array(self.sample([k for k in range(low, high + 1) if k != 0], n), float)

    def halves(self, low: int, high: int, *shape: int) -> Any:
        return self.whole(2 * low, 2 * high, *shape) / 2

    def labels(self, n: int) -> Floats:
        """Zeros and ones, at least two of each."""
        y = self._among([0, 1], (n,))
        require(2 <= y.sum() <= n - 2)
        return y

    def _among(self, values: list[int], shape: tuple[int, ...]) -> Any:
        drawn = self.choices(values, k=int(np.prod(shape)))
        return np.array(drawn, float).reshape(shape)[()]


class Kind(NamedTuple):
    lesson: int
    title: str
    write: Callable[[Dice], Question]

    def question(self, seed: str) -> Question:
        """Numbers are drawn until they make a sound question."""
        dice = Dice(f"{seed} {self.write.__name__}")
        for _ in range(MOST_DRAWS):
            try:
                return self.write(dice)
            except Unsound:
                continue
        raise RuntimeError(f"{self.write.__name__} finds no sound question")


def kind(lesson: int, title: str) -> Callable[[Callable[[Dice], Question]], Kind]:
    return lambda write: Kind(lesson, title, write)


def show(value: Any) -> str:
    """A number to at most four decimals, or a vector of them."""
    if isinstance(value, str):
        return value
    if np.ndim(value) > 0:
        return f"({listed(value)})"
    text = f"{round(float(value), 4) + 0.0:.4f}".rstrip("0").rstrip(".")  # + 0.0 turns −0 into 0
    return text.replace("-", "−")


def listed(values: Iterable[Any]) -> str:
    return ", ".join(map(show, values))


def fill(template: str, *values: Any) -> str:
    """Put numbers into the {} of some arithmetic. A negative one gets brackets."""
    texts = [show(value) for value in values]
    return template.format(*(f"({text})" if text.startswith("−") else text for text in texts))


def added(template: str, *columns: Iterable[Any]) -> str:
    """The template once for each entry of the columns, with + between."""
    return " + ".join(fill(template, *row) for row in zip(*columns, strict=True)) or "0"


def table(rows: dict[str, Iterable[Any]]) -> str:
    """A table that lies on its side: each entry is a line, and the first is the head."""
    lines = [f"| {' | '.join([name, *map(show, cells)])} |" for name, cells in rows.items()]
    lines.insert(1, "| --- " * (lines[0].count("|") - 1) + "|")
    return "\n\n" + "\n".join(lines) + "\n\n"


def numbered(n: int) -> range:
    return range(1, n + 1)


def best_of(names: Sequence[str], values: Sequence[float] | Floats) -> dict[str, bool]:
    """Options, of which the one with the highest value is right. Its lead must be clear."""
    *_, second, first = sorted(values)
    require_apart([first, second])
    return {name: bool(value == first) for name, value in zip(names, values, strict=True)}


def yes_or_no(is_so: Any) -> dict[str, bool]:
    return {"yes": bool(is_so), "no": not is_so}
