"""Turn the error with which a task failed into words for the student."""

import re
import traceback
from pathlib import Path

from tinygbm_lab.course.portable import read_source

NOT_DONE = "Not done yet"
LIKELY_SLIP = "Likely slip:"  # as the library's gradient checker says it
SHOWN = 1500  # characters of any one part of a message
PRINTED_LINES_SHOWN = 8

COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
# Numba's message has a heading, then the cause, and then details that mean little to a student.
NUMBA_HEADING = re.compile(r"Failed in nopython.*\n")
NUMBA_DETAILS = re.compile(r"\n\s*(?:During:|File \"|There are \d+ candidate)")


def explain(error: BaseException, answer: Path, file: str, printed: str) -> str:
    """What went wrong, on which of the student's lines and which input, and what was printed.

    `answer` is the copy of the student's file that was run, and `file` its name in the handout.
    """
    # The class is known by name, because importing it from testing.py would import the library.
    if type(error).__name__ == "DoesNotCompile" and error.__cause__:
        error = error.__cause__

    if isinstance(error, NotImplementedError):
        innermost = traceback.extract_tb(error.__traceback__)[-1]
        if innermost.filename == str(answer):
            return f"{NOT_DONE}: this needs `{innermost.name}`, which is still blank."

    line_numbers = _line_numbers(error, answer)
    parts = [_what_went_wrong(error, in_answer=bool(line_numbers))[:SHOWN]]

    code = read_source(answer).split("\n")
    # Line 0 belongs to one of our functions, which stand in for those of the other tasks.
    own_numbers = [number for number in line_numbers if number and number <= len(code)]
    if own_numbers:
        number = own_numbers[-1]
        parts.append(f"At {file}, line {number}:\n    {code[number - 1].strip()}")

    inputs = _failing_inputs(error)
    if inputs:
        parts.append(f"The smallest failing input:\n    {inputs[-1][:SHOWN]}")

    last_printed = printed[-SHOWN:].splitlines()[-PRINTED_LINES_SHOWN:]
    if last_printed:
        parts.append("The last lines that it printed:")
        parts += [f"    {line}" for line in last_printed]
    return "\n".join(parts)


def _what_went_wrong(error: BaseException, in_answer: bool) -> str:
    if isinstance(error, SyntaxError):
        return f"Python cannot read the file: {error.msg}. (Answers are read as Python 3.10.)"

    message = _message(error)
    if _is_from_numba(error):
        without_heading = NUMBA_HEADING.sub("", message)
        cause = NUMBA_DETAILS.split(without_heading)[0].strip()
        return (
            "Numba cannot compile this. Plain loops over numbers and arrays always work. "
            f"It says:\n{cause}"
        )
    if message and (isinstance(error, AssertionError) or type(error).__name__ == "Misuse"):
        return message

    text = f"{type(error).__name__}: {message}"
    # An error outside the answer was raised by whoever took the answer's result.
    if not in_answer and ("NoneType" in text or "unpack" in text):
        text += (
            "\nIs a return missing, or a part of what it should return? "
            "The signature tells what that is."
        )
    return text


def _line_numbers(error: BaseException, answer: Path) -> list[int | None]:
    """The lines of the student's file that the error passed through. The innermost is last."""
    if isinstance(error, SyntaxError):
        return [error.lineno]
    if _is_from_numba(error):  # the code never ran, so only the message names a line
        file_name = re.escape(answer.name)
        match = re.search(rf'{file_name}", line (\d+)', _message(error))
        return [int(match[1])] if match else []
    frames = traceback.extract_tb(error.__traceback__)
    return [frame.lineno for frame in frames if frame.filename == str(answer)]


def _failing_inputs(error: BaseException) -> list[str]:
    """The inputs that `testing.call` noted, or else Hypothesis's own note of the test's call."""
    notes = getattr(error, "__notes__", [])
    ours = [note.removeprefix("input: ") for note in notes if note.startswith("input: ")]
    if ours:
        return ours
    return [note for note in notes if "test_" in note.split("\n")[0]]


def _message(error: BaseException) -> str:
    return COLOUR_CODE.sub("", str(error)).strip()


def _is_from_numba(error: BaseException) -> bool:
    return type(error).__module__.startswith("numba")
