"""The result of a task, and the forms in which results are reported: text, CSV and JSON."""

import json
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tinygbm_lab.course.explain import LIKELY_SLIP, NOT_DONE
from tinygbm_lab.course.manifest import Part, Task

FORMULA_STARTS = ("=", "+", "-", "@")  # a spreadsheet runs a cell that starts with one of these
INDENT = " " * 6
HINT = "Hint on the method, which may not be about your slip:"


class Result(NamedTuple):
    task: Task
    reasons: list[str]  # why each part failed; empty for one that passed
    remark: str = ""  # how a part that passed went wrong on the further inputs of a seed

    @classmethod
    def failed(cls, task: Task, reason: str) -> "Result":
        """Every part fails, for the same reason."""
        return cls(task, [reason] * len(task.parts))

    @property
    def passed(self) -> bool:
        return not any(self.reasons)

    @property
    def part_scores(self) -> dict[str, float]:
        scores = {}
        for part, reason in zip(self.task.parts, self.reasons, strict=True):
            scores[part.name] = 0.0 if reason else part.points
        return scores

    @property
    def score(self) -> float:
        return sum(self.part_scores.values())

    def report(self) -> str:
        """One line with the score, and under it the advice."""
        task = self.task
        verdict = "pass" if self.passed else "part" if self.score else "FAIL"
        heading = f"{verdict}  {task.name:<20} {self.score:g}/{task.points:g}  {task.file}"
        return f"{heading}\n{textwrap.indent(self.advice(), INDENT)}".rstrip()

    def advice(self) -> str:
        """What went wrong in each part, and where to look next."""
        lines = []
        if not self.passed:
            has_one_reason = len(set(self.reasons)) == 1
            lines = [self.reasons[0]] if has_one_reason else self._part_by_part()
        if self.task.hint and any(map(_wants_a_hint, self.reasons)):
            lines.append(f"{HINT} {self.task.hint}")
        if self.task.lesson and any(map(_is_a_mistake, self.reasons)):
            lines.append(f"Lesson: {self.task.lesson}")
        if self.remark:
            lines += ["This costs no points, but it fails on a further input:", self.remark]
        return "\n".join(lines)

    def _part_by_part(self) -> list[str]:
        lines = []
        first_part_with: dict[str, str] = {}  # by reason, so that a long one is shown only once
        for part, reason in zip(self.task.parts, self.reasons, strict=True):
            if not reason:
                lines.append(f"pass  {part.name} {part.points:g}/{part.points:g}")
                continue
            lines.append(f"FAIL  {part.name} 0/{part.points:g}")
            if reason in first_part_with:
                text = f"As for {first_part_with[reason]}."
            elif first_part_with and _is_a_mistake(reason):
                earliest = next(iter(first_part_with.values()))
                text = f"{_with_hint(reason, part)}\nMend {earliest} first: this may come from it."
            else:
                text = _with_hint(reason, part)
            first_part_with.setdefault(reason, part.name)
            lines.append(textwrap.indent(text, INDENT))
        return lines


def _is_a_mistake(reason: str) -> bool:
    """Whether a hint on the method could help. It cannot with a blank, or with a mistyped name."""
    return bool(reason) and not reason.startswith((NOT_DONE, "NameError", "Numba cannot compile"))


def _wants_a_hint(reason: str) -> bool:
    """A hint is the same whatever went wrong. Beside a slip that is named, it would mislead."""
    names_the_slip = LIKELY_SLIP in reason and "a term is missing or wrong" not in reason
    return _is_a_mistake(reason) and not names_the_slip


def _with_hint(reason: str, part: Part) -> str:
    return f"{reason}\n{HINT} {part.hint}" if part.hint and _wants_a_hint(reason) else reason


def note_on_remarks(results: Sequence[Result]) -> str:
    names = ", ".join(result.task.name for result in results if result.remark)
    return f"Failed on further inputs, at no cost: {names}." if names else ""


def total_score(results: Sequence[Result]) -> float:
    return sum(result.score for result in results)


def total_points(results: Sequence[Result]) -> float:
    return sum(result.task.points for result in results)


def summary(results: Sequence[Result]) -> str:
    n_passed = sum(result.passed for result in results)
    score = total_score(results)
    points = total_points(results)
    return f"{n_passed} of {len(results)} tasks pass: {score:g} of {points:g} points."


def feedback(student: str, note: str, results: Sequence[Result], seed: int) -> str:
    """The text of a student's feedback file. `note` is about the submission as a whole."""
    lines = [f"{student}: {summary(results)}", note]
    lines += [result.report() for result in results]
    lines.append(f"\nSeed: {seed}\n")
    return "\n".join(lines)


def as_text(cell: str) -> str:
    """A student's words, in a form that a spreadsheet will not run."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) else cell


def csv_header(tasks: Sequence[Task]) -> list[str]:
    names = [task.name for task in tasks]
    parts = [f"{task.name}.{part.name}" for task in tasks for part in task.parts if part.name]
    return ["student", *names, "total", "out_of", "seed", "note", *parts]


def csv_row(student: str, note: str, results: Sequence[Result], seed: int) -> list[str]:
    scores = [f"{result.score:g}" for result in results]
    totals = [f"{total_score(results):g}", f"{total_points(results):g}"]
    parts = []
    for result in results:
        parts += [f"{score:g}" for name, score in result.part_scores.items() if name]
    return [as_text(student), *scores, *totals, str(seed), as_text(note), *parts]


def write_for_gradescope(path: Path, note: str, results: Sequence[Result], seed: int) -> None:
    document = {
        "output": f"{summary(results)} Seed: {seed}. {note}".strip(),
        "output_format": "text",
        "extra_data": {"seed": seed},
        "tests": [_gradescope_test(result) for result in results],
    }
    write_json(path, document)


def write_json(path: Path, document: dict[str, Any]) -> None:
    """The file is replaced in one step, so a grader that is stopped never leaves half of one."""
    draft = path.with_name(f"{path.name}.part")
    draft.write_text(json.dumps(document, indent=1), "utf-8")
    draft.replace(path)


def gradescope_test(name: str, score: float, max_score: float, output: str) -> dict[str, Any]:
    return {
        "name": name,
        "score": score,
        "max_score": max_score,
        "output": output,
        "output_format": "text",  # so that a student's words are not read as markup
        "visibility": "visible",
    }


def _gradescope_test(result: Result) -> dict[str, Any]:
    task = result.task
    test = gradescope_test(task.name, result.score, task.points, result.advice() or "Passed.")
    parts = {name: score for name, score in result.part_scores.items() if name}
    return test | {"extra_data": {"parts": parts}}
