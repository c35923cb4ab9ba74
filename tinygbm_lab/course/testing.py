"""What the tests of tasks are written with. Their failures read as advice, and show the input."""

import copy
import inspect
import random
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from hypothesis import currently_in_test_context, note
from hypothesis import strategies as st
from hypothesis.extra import numpy as drawn
from numba.core.errors import NumbaError
from numpy.typing import DTypeLike

from nn.checking.check import check_layer, check_loss
from nn.layer import Layer, Random
from tinygbm_lab.course.explain import LIKELY_SLIP

__all__ = [
    "call",
    "expect",
    "gradients_hold",
    "judge_property",
    "numbers",
    "show",
    "stays_finite",
    "telling_scores",
    "telling_sizes",
    "whole_numbers",
]

MOST_SHOWN = 40  # entries of an array


class DoesNotCompile(BaseException):
    """Numba cannot compile the answer.

    Hypothesis meets an `Exception` by trying smaller inputs. None of those would compile either,
    so this is a `BaseException`.
    """


def numbers(*shape: int, low: float = -4, high: float = 4) -> st.SearchStrategy[Any]:
    """Halves, which are easy to work with on paper: an array of them, or with no shape just one."""
    halves = st.integers(round(2 * low), round(2 * high)).map(lambda n: n / 2)
    if not shape:
        return halves
    return drawn.arrays(np.float64, shape, elements=halves, fill=st.nothing())


def whole_numbers(*shape: int, below: int, dtype: DTypeLike = np.int64) -> st.SearchStrategy[Any]:
    """An array of whole numbers from 0 to `below` - 1."""
    elements = st.integers(0, below - 1)
    return drawn.arrays(np.dtype(dtype), shape, elements=elements, fill=st.nothing())


def telling_sizes(low: int = 1) -> st.SearchStrategy[int]:
    """Sizes from `low` to 5 for a gradient test. A failure shrinks towards 3, and not towards 1.

    On one row or column, a lost factor and a missing term look alike, and the advice would be poor.
    """
    return st.sampled_from([size for size in (3, 4, 5, 2, 1) if size >= low])


def telling_scores(rng: Random, *shape: int) -> Any:
    """Raw scores for a gradient test. Unlike `numbers`, they do not shrink until all are alike."""
    return rng.normal(0, 2, shape).round(1)


def show(value: Any) -> str:
    """A value on one short line."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return show(value[()])
    if isinstance(value, np.ndarray):
        text = np.array2string(
            value, separator=", ", precision=4, threshold=MOST_SHOWN, edgeitems=4
        )
        return " ".join(text.split())
    if type(value) in (tuple, list):
        items = ", ".join(show(item) for item in value)
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {show(item)}" for name, item in value.items()) + "}"
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        fields = (f"{name}={show(item)}" for name, item in zip(value._fields, value, strict=True))
        return f"{type(value).__name__}({', '.join(fields)})"
    if inspect.isfunction(value):
        return value.__name__
    if isinstance(value, float | np.number):
        return f"{value:.6g}"
    return repr(value)


def call(function: Callable[..., Any], *hidden: Any, **inputs: Any) -> Any:
    """Call the student's function, and note the named inputs for the report of a failure.

    The function gets `hidden` and then `inputs`, all by position. An error in compiled code has no
    line number, so the same call is then made uncompiled, to find the line.
    """
    if currently_in_test_context():
        shown = ", ".join(f"{name}={show(value)}" for name, value in inputs.items())
        note(f"input: {shown}")
    arguments = (*hidden, *inputs.values())
    uncompiled = getattr(function, "py_func", None)
    if uncompiled is None:
        return function(*arguments)

    untouched_arguments = copy.deepcopy(arguments)
    try:
        return function(*arguments)
    except Exception as error:
        if isinstance(error, NumbaError) or type(error).__module__.startswith("numba"):
            raise DoesNotCompile from error
        uncompiled(*untouched_arguments)
        raise


def expect(what: str, found: Any, wanted: Any, slips: Mapping[str, Any] | None = None) -> None:
    """Fail unless the two agree, in shape and to six digits.

    `slips` has, under the words for a usual mistake, the value that it would give.
    """
    assert found is not None, f"{what} is None. Is a return or an assignment missing?"
    found = np.asarray(found)
    wanted = np.asarray(wanted)
    assert found.shape == wanted.shape, (
        f"{what} is {show(found)}, of the shape {found.shape}, "
        f"but should be {show(wanted)}, of the shape {wanted.shape}."
    )
    is_close = _are_close(found, wanted)
    if is_close.all():
        return
    slip = _likely_slip(found, wanted, slips or {})
    if found.size > MOST_SHOWN:
        entry = tuple(np.argwhere(~is_close)[0].tolist())
        what = f"{what} at {list(entry)}"
        found = found[entry]
        wanted = wanted[entry]
    message = f"{what} is {show(found)}, but should be {show(wanted)}."
    raise AssertionError(f"{message} {LIKELY_SLIP} {slip}." if slip else message)


def _are_close(found: Any, wanted: Any) -> Any:
    """NaN agrees with NaN. `wanted` may come from another function of the student's."""
    return np.isclose(found, wanted, rtol=1e-6, atol=1e-7, equal_nan=True)


def _likely_slip(found: Any, wanted: Any, slips: Mapping[str, Any]) -> str:
    """What the wrong values themselves show, if anything."""
    for words, value in slips.items():
        if _are_close(found, value).all():
            return words
    if found.dtype.kind != "f" or not np.isfinite(wanted).all():
        return ""
    if not np.isfinite(found).all():
        return "NaN and inf come from 0 / 0, x / 0, 0 times NaN, or an overflow"
    if _are_close(-found, wanted).all():
        return "the sign is flipped"
    if len(np.unique(wanted[wanted != 0])) < 2:  # some factor, and some shift, would always fit
        return ""
    factor = (found * wanted).sum() / (wanted * wanted).sum()
    if _are_close(found, factor * wanted).all():
        return f"every entry is {factor:.4g} times the right value"
    shift = (found - wanted).mean()
    if _are_close(found, wanted + shift).all():
        return f"every entry is off by the same {shift:.4g}"
    return ""


def gradients_hold(subject: Any, x: Any, rng: Random, **settings: Any) -> None:
    """Check a layer at the input x, or a loss at x = (y, raw), against finite differences.

    `settings` are only shown, with the input, in the report of a failure.
    """
    if isinstance(subject, Layer):
        call(lambda *_: check_layer(subject, x, rng), x=x, **settings)
    else:
        call(lambda *_: check_loss(subject, x, rng), y=x[0], raw=x[1], **settings)


def stays_finite(function: Callable[..., Any], **inputs: Any) -> None:
    """Fail if the function gives inf or NaN, as a plain `np.exp` does for large scores."""
    with np.errstate(all="ignore"):
        result = call(function, **inputs)
    complaint = f"For large scores, {function.__name__} gives inf or NaN: {show(result)}."
    assert np.isfinite(result).all(), complaint


def judge_property(
    test: Callable[[Any], None], right: Mapping[str, Any], wrong: Mapping[str, Any]
) -> None:
    """A student's test must pass every right version of a function, and fail every wrong one.

    The test gets them in random order, and without their names.
    """
    versions = [*right.items(), *wrong.items()]
    for name, version in random.sample(versions, len(versions)):
        try:
            test(_unnamed(version))
        except AssertionError as error:
            failing_line = traceback.extract_tb(error.__traceback__)[-1].line
            said = str(error)[:300] or failing_line
            for drawn_input in getattr(error, "__notes__", [])[:1]:  # Hypothesis's own note
                said = f"{said}\n{drawn_input[:600]}"
            complaint = f"Your test fails a version that is right: {name}. It said: {said}"
            assert name in wrong, complaint
        else:
            assert name in right, f"Your test passes a version with a bug: {name}."


def _unnamed(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **named: function(*arguments, **named)
