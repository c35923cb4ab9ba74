"""What the tests of the builds are written with, beside testing.py."""

import copy
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

import nn
from nn.checking.check import check_layer
from tinygbm_lab.course import ours
from tinygbm_lab.course.explain import LIKELY_SLIP
from tinygbm_lab.course.flights import constant_loss
from tinygbm_lab.course.kit import (
    N_BINS,
    Floats,
    Forest,
    Gradients,
    Ints,
    Parameters,
    Random,
    RowGradient,
)
from tinygbm_lab.course.testing import call, numbers, show

MANY_ROWS = 20_000  # for `has_no_loop_over_rows`


@st.composite
def bin_tables(draw: st.DrawFn, n_rows: int, n_features: int) -> Ints:
    """Bins, from a few drawn ones and the missing one, so that rows often share a bin."""
    few = draw(st.lists(st.integers(1, N_BINS - 1), min_size=1, max_size=3))
    n_cells = n_rows * n_features
    cells = draw(st.lists(st.sampled_from([*few, 0]), min_size=n_cells, max_size=n_cells))
    return np.array(cells, np.uint8).reshape(n_rows, n_features)


class ByBin(NamedTuple):
    """The simplest tree: a leaf for each bin of the first feature."""

    values: Floats

    def leaves(self, bins: Ints) -> Ints:
        return bins[:, 0].astype(np.int64)


def small_trees() -> st.SearchStrategy[ByBin]:
    """For rows whose first feature is in the bins 0 to 2."""
    return st.builds(ByBin, numbers(3, low=-2, high=2))


@st.composite
def forests(draw: st.DrawFn) -> Forest:
    trees: list[Any] = draw(st.lists(small_trees(), max_size=4))
    factors = [draw(st.sampled_from([1.0, 0.5, 0.25])) for _ in trees]
    return Forest(draw(numbers(low=-1, high=1)), trees, factors)


class Growth(NamedTuple):
    bins: Ints
    g: Floats
    h: Floats
    tree: ByBin


class Grower:
    """A `grow` that makes ByBin trees, and keeps what it was asked."""

    def __init__(self) -> None:
        self.calls: list[Growth] = []

    def __call__(self, bins: Ints, g: Floats, h: Floats) -> ByBin:
        shapes = f"{np.shape(bins)}, {np.shape(g)} and {np.shape(h)}"
        fits = np.ndim(bins) == 2 and np.shape(g) == np.shape(h) == (len(bins),)
        assert fits, f"grow takes bins, g and h for the same rows, but got the shapes {shapes}."
        g_sums = np.bincount(bins[:, 0], g, N_BINS)
        h_sums = np.bincount(bins[:, 0], h, N_BINS)
        tree = ByBin(-g_sums / (h_sums + 1))
        self.calls.append(Growth(bins.copy(), np.array(g), np.array(h), tree))
        return tree

    def __repr__(self) -> str:
        return "<grows a leaf for each bin of feature 0>"


def call_gently(function: Callable[..., Any], **inputs: Any) -> Any:
    """As `call`, and fail if the function changes any of its inputs."""
    with _leaving_alone(function.__name__, inputs):
        return call(function, **inputs)


@contextmanager
def _leaving_alone(who: str, inputs: dict[str, Any]) -> Iterator[None]:
    before = {name: list(map(copy.deepcopy, _arrays_in(value))) for name, value in inputs.items()}
    yield
    for name, value in inputs.items():
        after = _arrays_in(value)
        is_same = len(after) == len(before[name]) and all(
            np.array_equal(old, new, equal_nan=True)
            for old, new in zip(before[name], after, strict=True)
        )
        assert is_same, f"{who} changes its argument `{name}`. {LIKELY_SLIP} a copy is missing."


def _arrays_in(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return _arrays_in(list(value.values()))
    if isinstance(value, tuple | list):
        return [array for item in value for array in _arrays_in(item)]
    return [value] if isinstance(value, np.ndarray | float | int) else []


def has_no_loop_over_rows(function: Callable[..., Any], *arguments: Any) -> None:
    """Fail if a call on MANY_ROWS rows runs as many lines. Unlike a time, a count is exact."""
    n_lines = 0

    def count(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal n_lines
        n_lines += 1
        assert n_lines < MANY_ROWS, (
            f"For {MANY_ROWS:,} rows, {function.__name__} runs over {MANY_ROWS:,} lines of Python. "
            "That is too slow for real data: let NumPy work on all the rows at once."
        )
        return count

    earlier = sys.gettrace()
    sys.settrace(count)
    try:
        function(*arguments)
    finally:
        sys.settrace(earlier)


def dense_gradient(gradients: Gradients, name: str, shape: tuple[int, ...]) -> Floats:
    """One parameter's gradient as a plain array, once it is known to have the right form."""
    assert isinstance(gradients, dict), f"The gradients must be a dict, not {show(gradients)}."
    assert name in gradients, f"There is no gradient for {name!r}, only for {list(gradients)}."
    gradient = gradients[name]
    assert not isinstance(gradient, list), f"The gradient of {name!r} is a list. Make it an array."
    if isinstance(gradient, RowGradient):
        rows = np.asarray(gradient.rows)
        wanted = (rows.size, *shape[1:])
        assert rows.ndim == 1 and np.shape(gradient.values) == wanted, (
            f"In the RowGradient of {name!r}, rows has the shape {rows.shape} and values "
            f"{np.shape(gradient.values)}. They should have {wanted[:1]} and {wanted}."
        )
        are_inside = ((rows >= 0) & (rows < shape[0])).all()
        assert are_inside, f"The gradient of {name!r} lists the rows {show(rows)}: not all exist."
    return ours.dense(gradient, shape)


class _Model(nn.Layer):
    """A build's two passes, as the layer that the library's gradient checker takes."""

    def __init__(
        self,
        parameters: Parameters,
        names: Collection[str],
        output: Callable[[Parameters], Any],
        gradients: Callable[[Parameters, Any], Gradients],
    ) -> None:
        self.held = {}
        # The largest is checked first, since it shows best what the slip was.
        for name in sorted(parameters, key=lambda name: -parameters[name].size):
            self.held[name] = nn.Parameter(parameters[name], trainable=name in names)
        self.output = output
        self.gradients = gradients

    def parameters(self) -> dict[str, nn.Parameter]:
        return self.held

    def forward(self, x: Any, rng: Random | None = None) -> tuple[Any, Parameters]:
        values = {name: parameter.value.copy() for name, parameter in self.held.items()}
        return self.output(values), values

    def backward(self, d_out: Any, values: Parameters) -> None:
        found = self.gradients(values, d_out)
        for name, parameter in self.held.items():
            if parameter.trainable:
                parameter.grad = dense_gradient(found, name, parameter.value.shape)


def slopes_match(
    title: str,
    parameters: Parameters,
    names: Collection[str],
    output: Callable[[Parameters], Any],
    gradients: Callable[[Parameters, Any], Gradients],
    rng: Random,
    **shown: Any,
) -> None:
    """Check `gradients(parameters, d_out)` against finite differences of `output(parameters)`.

    Only the named parameters are checked. `title` and `shown` are for the report of a failure.
    """

    def gently(values: Parameters, d_out: Any) -> Gradients:
        with _leaving_alone(title, shown):
            return gradients(values, d_out)

    model = type(title, (_Model,), {})(parameters, names, output, gently)
    call(lambda *_: check_layer(model, None, rng), **shown)


def loss_slopes_match(
    title: str,
    parameters: Parameters,
    names: Collection[str],
    loss: Callable[[Parameters], float],
    gradients: Callable[[Parameters], Gradients],
    rng: Random,
    **shown: Any,
) -> None:
    """As `slopes_match`, for the gradients of a loss, which is one number."""

    def scaled(values: Parameters, d_out: float) -> Gradients:
        found = gradients(values)
        return {name: d_out * dense_gradient(found, name, values[name].shape) for name in names}

    slopes_match(title, parameters, names, loss, scaled, rng, **shown)


def expect_loss_below(what: str, loss: float, bar: float, y: Floats) -> None:
    assert loss <= bar, (
        f"On held-out flights, {what} has a log loss of {loss:.4f}, and should have at most {bar}. "
        f"Giving every flight the same chance has {constant_loss(y):.4f}."
    )
