"""Build 3. Run these with `tinygbm course check training`."""

import math
from typing import NamedTuple

import numpy as np
from builds.training import EPS, RowAdam, clip, merge, train
from hypothesis import example, given
from hypothesis import strategies as st

from tinygbm_lab.course import ours
from tinygbm_lab.course.flights import flights, mean_loss
from tinygbm_lab.course.judging import call_gently, dense_gradient, expect_loss_below
from tinygbm_lab.course.kit import Plan, RowGradient, sigmoid
from tinygbm_lab.course.testing import call, expect, numbers, show, whole_numbers

shapes = st.tuples(st.integers(1, 3)) | st.tuples(st.integers(1, 3), st.integers(1, 3))
parameter_shapes = st.dictionaries(st.sampled_from("ab"), shapes, min_size=1)


@st.composite
def gradients_for(draw, shape):
    if draw(st.booleans()):
        return draw(numbers(*shape))
    n_entries = draw(st.integers(0, 4))
    rows = draw(whole_numbers(n_entries, below=shape[0]))
    return RowGradient(rows, draw(numbers(n_entries, *shape[1:])))


def rows_with_entries(gradient):
    is_by_row = isinstance(gradient, RowGradient)
    return sorted(set(gradient.rows.tolist())) if is_by_row else range(len(gradient))


@given(st.data(), shapes)
def test_training__merge(data, shape):
    gradient = data.draw(gradients_for(shape))
    merged = call_gently(merge, gradient=gradient)
    assert isinstance(merged, RowGradient), f"Return a RowGradient, not {show(merged)}."
    rows = list(rows_with_entries(gradient))
    expect("The list of rows", merged.rows, rows)
    expect("The array of values", merged.values, ours.dense(gradient, shape)[rows])


@given(st.data(), parameter_shapes, numbers(low=0.5, high=8) | st.just(np.inf))
def test_training__clip(data, shapes, max_norm):
    gradients = {name: data.draw(gradients_for(shape)) for name, shape in shapes.items()}
    with np.errstate(all="ignore"):
        clipped = call_gently(clip, gradients=gradients, max_norm=max_norm)

    def in_one_line(gradients):
        arrays = [dense_gradient(gradients, name, shape) for name, shape in shapes.items()]
        return np.concatenate(arrays, axis=None)

    before = in_one_line(gradients)
    after = in_one_line(clipped)
    norm_before = math.hypot(*before)
    norm_after = math.hypot(*after)
    expect(f"The norm was {norm_before:.6g}. Afterwards it", norm_after, min(norm_before, max_norm))
    turned = f"The direction has changed, from {show(before)} to {show(after)}. Use one factor."
    assert np.allclose(after * norm_before, before * norm_after), turned
    for name, gradient in gradients.items():
        found = list(rows_with_entries(clipped[name]))
        expect(
            f"The list of rows of {name!r} with entries", found, list(rows_with_entries(gradient))
        )


class Step(NamedTuple):
    rate: float
    gradients: dict


@given(st.data(), parameter_shapes, st.integers(1, 4))
def test_training__adam(data, shapes, n_steps):
    steps = []
    for _ in range(n_steps):
        used = [name for name in shapes if not data.draw(st.booleans())]
        gradients = {name: data.draw(gradients_for(shapes[name])) for name in used}
        steps.append(Step(data.draw(st.sampled_from([1.0, 0.5])), gradients))

    def run_from_zeros(shapes, steps):
        parameters = {name: np.zeros(shape) for name, shape in shapes.items()}
        adam = RowAdam(steps[0].rate)
        held = dict(parameters)
        for step in steps:
            adam.rate = step.rate
            adam.step(parameters, step.gradients)
        is_in_place = all(parameters[name] is held[name] for name in held)
        assert is_in_place, "A step must write into each parameter's array, and not replace it."
        return parameters

    found = call_gently(run_from_zeros, shapes=shapes, steps=steps)
    for name, shape in shapes.items():
        for row in range(shape[0]):
            wanted = under_an_adam_of_its_own(name, shape, row, steps)
            expect(f"After these steps, row {row} of {name!r}", found[name][row], wanted)


def test_training__adam__with_a_tiny_gradient():
    parameters = {"w": np.zeros(1)}
    RowAdam(1.0).step(parameters, {"w": np.array([3 * EPS])})
    expect("After one step at the rate 1, with a gradient of 3·EPS, w", parameters["w"], [-0.75])


def under_an_adam_of_its_own(name, shape, row, steps):
    """Where the library's Adam takes one row, if it is shown only the steps that list that row."""
    alone = {"row": np.zeros(shape)[[row]]}
    adam = ours.Adam(1.0)
    for rate, gradients in steps:
        if name in gradients and row in rows_with_entries(gradients[name]):
            adam.rate = rate
            adam.step(alone, {"row": ours.dense(gradients[name], shape)[[row]]})
    return alone["row"][0]


class Counter:
    """An optimiser that adds 1 to the parameter "w" at each step, and keeps what it is given."""

    def __init__(self, rate):
        self.rate = rate
        self.rates = []
        self.gradients = []

    def step(self, parameters, gradients):
        self.rates.append(self.rate)
        self.gradients.append(dense_gradient(gradients, "w", (1,))[0])
        parameters["w"] += 1


plans = st.builds(Plan, st.integers(1, 4), st.integers(1, 5), st.sampled_from([np.inf, 2.0]))


def watch(n_rows, plan, rate=1.0, seed=0, valid_losses=None):
    """Run train, with a gradient of 3 for every batch. Returns w, the optimiser and the batches."""
    w = np.zeros(1)
    optimiser = Counter(rate)
    batches = []

    def gradients_of(batch):
        batches.append(np.array(batch))
        return {"w": np.array([3.0])}

    def valid_loss():
        return valid_losses.pop(0)

    options = {"valid_loss": valid_loss} if valid_losses else {}
    train({"w": w}, gradients_of, n_rows, optimiser, plan, np.random.default_rng(seed), **options)
    return w, optimiser, batches


@given(st.integers(1, 9), plans)
def test_training__batches(n_rows, plan):
    _, _, batches = call(watch, n_rows=n_rows, plan=plan)
    n_full, rest = divmod(n_rows, plan.batch_size)
    sizes = [plan.batch_size] * n_full + [rest] * (rest > 0)
    expect(
        "The list of the batches' sizes", [len(batch) for batch in batches], sizes * plan.n_epochs
    )
    for epoch, order in enumerate(np.concatenate(batches).reshape(plan.n_epochs, n_rows), 1):
        expect(f"Sorted, the list of the rows of epoch {epoch}", np.sort(order), range(n_rows))


def test_training__batches__shuffled():
    def orders(seed):
        _, _, batches = watch(20, Plan(n_epochs=2, batch_size=10), seed=seed)
        return [sorted(batch.tolist()) for batch in batches[::2]]  # each epoch's first batch

    first, second = orders(seed=1)
    assert first != second, "Two epochs begin with the same rows. Shuffle all the rows for each."
    assert orders(seed=1) == [first, second], "The same rng gives another order. Draw only from it."
    assert orders(seed=2) != [first, second], "Another rng gives the same order. Draw from it."


@given(st.integers(1, 9), plans, st.sampled_from([1.0, 0.25]))
def test_training__steps(n_rows, plan, rate):
    _, optimiser, batches = call(watch, n_rows=n_rows, plan=plan, rate=rate)
    falling = np.linspace(rate, 0, len(batches), endpoint=False)
    expect("The list of the steps' learning rates", optimiser.rates, falling)
    expect("After the training, the optimiser's rate", optimiser.rate, rate)
    clipped = [min(3, plan.max_norm)] * len(batches)
    expect("Each batch's gradient is 3. What the optimiser gets", optimiser.gradients, clipped)


@given(st.lists(numbers(), min_size=1, max_size=5, unique=True))
@example([2.0, 1.0, 1.0])
def test_training__best_epoch(valid_losses):
    def last_w(valid_losses):
        left = list(valid_losses)
        w, _, _ = watch(4, Plan(len(left), batch_size=2), valid_losses=left)
        assert not left, "Call valid_loss once after each epoch."
        return w[0]

    best_epoch = np.argmin(valid_losses) + 1
    found = call(last_w, valid_losses=valid_losses)
    expect("Each epoch adds 2 to an array w. At the end, that same array", found, 2 * best_epoch)
    w, _, _ = watch(4, Plan(n_epochs=3, batch_size=2))
    expect("With no valid_loss, after three such epochs, w", w[0], 6)


def test_training__best_epoch__of_a_rare_parameter():
    class Adder:
        rate = 1.0

        def step(self, parameters, gradients):
            for name in gradients:
                parameters[name] += 1

    parameters = {"rare": np.zeros(1), "w": np.zeros(1)}
    used = iter(["rare", "w", "rare", "w"])
    losses = iter([1.0, 2.0])

    def gradients_of(batch):
        return {next(used): np.ones(1)}

    plan = Plan(n_epochs=2, batch_size=1)
    train(parameters, gradients_of, 2, Adder(), plan, np.random.default_rng(0), losses.__next__)
    what = "The first epoch was the best, and its first batch added 1 to `rare`. At the end, that"
    expect(what, parameters["rare"], [1])


def test_training__flights__has_the_right_adam():
    """A row that is first used late must take a full first step."""
    table = {"weights": np.zeros(2)}
    adam = RowAdam(1.0)
    for row in (0, 0, 1):
        adam.step(table, {"weights": RowGradient(np.array([row]), np.ones(1))})
    expect(
        "Mend the part `adam` first. At a rate of 1, a row's first step", table["weights"][1], -1
    )


def test_training__flights():
    """Logistic regression, with a weight for each id and for each bin of each number."""
    known, test = flights().halves()
    learn, valid = known.halves()
    n_ids = flights().n_ids
    parameters = {"bias": np.zeros(1), "weights": np.zeros(n_ids + 1 + 14 * 8)}

    def entries(table):
        return np.hstack([table.ids + 1, n_ids + 1 + np.arange(14) * 8 + table.bins // 4])

    def scores(entries):
        return parameters["bias"] + parameters["weights"][entries].sum(axis=1)

    def gradients_of(batch):
        used = entries(learn.take(batch))
        errors = (sigmoid(scores(used)) - learn.y[batch]) / len(batch)
        by_row = RowGradient(used.ravel(), errors.repeat(used.shape[1]))
        return {"bias": errors.sum(keepdims=True), "weights": by_row}

    def valid_loss():
        return mean_loss(valid.y, scores(entries(valid)))

    plan = Plan(n_epochs=8, batch_size=100, max_norm=1.0)
    rng = np.random.default_rng(0)
    train(parameters, gradients_of, len(learn.y), RowAdam(0.01), plan, rng, valid_loss)
    loss = mean_loss(test.y, scores(entries(test)))
    expect_loss_below("the logistic regression that you trained", loss, 0.495, test.y)
