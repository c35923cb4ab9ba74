"""Moving figures of networks: a backward pass, and a student that learns a tree."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import nn
from distill.single_tree import structure_loss, tree_output
from tinygbm.runtime import Floats
from tinygbm_lab.moving.drawing import BLUE, FAINT, GREY, INK, RED, Panel, Plot, bars, number
from tinygbm_lab.moving.figure import Frame, MovingFigure, Slider

STEPS = ["x", "z", "a", "out", "L", "d_out", "d_a", "d_z", "d_W1"]
LEVELS = {"x": 40, "z": 112, "a": 154, "out": 208, "L": 250}  # how far down each array is drawn
EXPLANATIONS = {
    "x": "The row is x = {x}. The numbers on the lines are the weights.",
    "z": "Each neuron adds its bias to its weighted inputs: z = {z}.",
    "a": "The ReLU turns what is negative into 0: a = {a}.",
    "out": "The second layer weighs and adds those: out = {out}.",
    "L": "The loss is half the squared error: L = {L}.",
    "d_out": "The way back begins with the error, out − y: d_out = {d_out}.",
    "d_a": "d_out times each weight gives d_a = {d_a}, and times each a gives d_W2 = {d_W2}.",
    "d_z": "The ReLU lets a gradient pass only where z was positive: d_z = {d_z}.",
    "d_W1": "Each weight's gradient is its input times its neuron's d_z. They stand on the lines.",
}


def gradient_flowing_back(parameters: Mapping[str, Floats], x: Floats) -> MovingFigure:
    """One row through a network with two inputs, two hidden neurons and the squared loss."""

    def draw(step: str, bias: int, y: int) -> Frame:
        changed = {**parameters, "b1": np.array([parameters["b1"][0], bias])}
        arrays = both_passes(changed, x, y)
        reached = STEPS[: STEPS.index(step) + 1]
        known = {name: arrays[name] for name in [*reached, "W1", "W2"]}
        if "d_a" in reached:
            known["d_W2"] = arrays["d_W2"]

        forward = _network("Forward: the values", known, "", BLUE)
        backward = _network("Backward: the gradients", known, "d_", RED)
        written = {name: _written(array) for name, array in arrays.items()}
        return Frame([forward, backward], EXPLANATIONS[step].format(**written))

    sliders = [
        Slider("computed up to", STEPS, len(STEPS) - 1),
        Slider("second neuron's bias", [0, 1, 2, 4, 5], 1),
        Slider("target y", [0, 1, 2, 4, 6, 8], 1),
    ]
    return MovingFigure(sliders, draw)


def both_passes(parameters: Mapping[str, Floats], x: Floats, y: float) -> dict[str, Floats]:
    """Every array of the forward and the backward pass, from the library's layers."""
    rng = np.random.default_rng(0)
    first, relu, second = nn.Dense(2, 2, rng), nn.ReLU(), nn.Dense(2, 1, rng)
    own = {"W1": first.weight, "b1": first.bias, "W2": second.weight, "b2": second.bias}
    for name, parameter in own.items():
        parameter.value[:] = parameters[name]
    loss = nn.SquaredLoss()
    target = np.full((1, 1), float(y))

    arrays: dict[str, Any] = {"x": x, **parameters}
    arrays["z"], first_cache = first.forward(x)
    arrays["a"], relu_cache = relu.forward(arrays["z"])
    arrays["out"], second_cache = second.forward(arrays["a"])
    arrays["L"] = loss.value(target, arrays["out"])

    arrays["d_out"] = loss.gradient(target, arrays["out"])
    arrays["d_a"] = second.backward(arrays["d_out"], second_cache)
    arrays["d_z"] = relu.backward(arrays["d_a"], relu_cache)
    first.backward(arrays["d_z"], first_cache)
    for name, parameter in own.items():
        arrays[f"d_{name}"] = parameter.grad
    return arrays


def _network(title: str, known: Mapping[str, Floats], prefix: str, colour: str) -> Panel:
    """The network from top to bottom, with those of its arrays that are known by now."""
    panel = Panel(title)
    two, one = [125, 255], [190]
    for weights, above, below, targets in [("W1", "x", "z", two), ("W2", "a", "out", one)]:
        for i, start in enumerate(two):
            for j, end in enumerate(targets):
                label = number(known[prefix + weights][i, j]) if prefix + weights in known else ""
                _link(panel, (start, LEVELS[above]), (end, LEVELS[below]), label, colour)
        panel.text(8, (LEVELS[above] + LEVELS[below]) / 2 + 4, prefix + weights, GREY, "start")
    for place in two:
        _link(panel, (place, LEVELS["z"]), (place, LEVELS["a"]), "", colour)
    _link(panel, (one[0], LEVELS["out"]), (one[0], LEVELS["L"]), "", colour)

    for name, level in LEVELS.items():
        is_needed = prefix + name in STEPS
        panel.text(8, level + 4, prefix + name if is_needed else name, anchor="start")
        for entry, place in enumerate(one if name in ("out", "L") else two):
            is_known = prefix + name in known
            panel.box(place - 26, level - 11, 52, 22, "white", colour if is_known else FAINT)
            if is_known:
                value = known[prefix + name].ravel()[entry]
                panel.text(place, level + 5, number(value), colour, bold=True)
    return panel


def _link(
    panel: Panel, start: tuple[int, int], end: tuple[int, int], label: str, colour: str
) -> None:
    xs, ys = zip(start, end, strict=True)
    panel.stroke(xs, ys, GREY, width=1.2)
    if label:
        share = 0.3 if abs(xs[1] - xs[0]) > 100 else 0.5  # two lines cross in the middle
        x = xs[0] + share * (xs[1] - xs[0])
        y = ys[0] + share * (ys[1] - ys[0])
        panel.box(x - 15, y - 8, 30, 16, "white")
        panel.text(x, y + 5, label, colour)


def _written(array: Floats) -> str:
    entries = ", ".join(map(number, array.ravel()))
    return entries if array.size == 1 else f"({entries})"


class Snapshot(NamedTuple):
    """What a student makes of the grid, and of the training rows."""

    scores: Floats  # (points, leaves)
    output: Floats  # (points,)
    agreement: float


def tree_and_student(tree: Any, flights: Floats) -> MovingFigure:
    """A fitted estimator of one tree, and a student in training. flights: (hour, humidity)."""
    hours = np.linspace(5, 24, 77)
    humidities = np.linspace(12, 100, 45)
    grid = np.stack(np.meshgrid(hours, humidities), axis=2).reshape(-1, 2)
    leaves = tree.apply(flights)[:, 0]
    q = np.zeros(leaves.max() + 1)
    q[leaves] = tree.predict(flights)
    all_steps = [0, 3, 10, 30, 100, 300, 1000, 3000]
    humidity = 94

    def standardised(rows: Floats) -> Floats:
        return (rows - flights.mean(axis=0)) / flights.std(axis=0)

    @cache
    def after(n_steps: int) -> Snapshot:
        rng = np.random.default_rng(0)
        student = nn.MLP([2, 64, 64, len(q)], rng)
        objective = structure_loss(student)
        optimiser = nn.AdamW(3e-3)
        inputs = standardised(flights)
        for _ in range(n_steps):
            rows = rng.integers(len(flights), size=128)
            batch = nn.Batch(inputs[rows], np.eye(len(q))[leaves[rows]])
            nn.train_epoch(objective, batch, optimiser, len(rows), rng)
        points = standardised(grid)
        agreement = np.mean(student(inputs).argmax(axis=1) == leaves)
        return Snapshot(student(points), tree_output(student, points, q), float(agreement))

    def draw(n_steps: int, hour: int) -> Frame:
        snapshot = after(n_steps)
        panels: list[Panel] = []
        for title, output in {
            "The tree": tree.predict(grid),
            "Its student": snapshot.output,
        }.items():
            plot = Plot(title, "hour of departure", hours, "humidity (%)", humidities)
            plot.heat(output.reshape(len(humidities), -1), q.min(), q.max())
            plot.dots([hour], [humidity], "white", size=14)
            plot.dots([hour], [humidity], INK, size=8)
            panels.append(plot)

        point = np.abs(grid - [hour, humidity]).sum(axis=1).argmin()
        powers = np.exp(snapshot.scores[point] - snapshot.scores[point].max())
        beliefs = {f"leaf {k}: {q[k]:.2f}": b for k, b in enumerate(powers / powers.sum())}
        panels.append(bars("The student's beliefs, at the dot", beliefs, 0, 1, BLUE))
        leaf = tree.apply(grid[[point]])[0, 0]
        caption = (
            f"At the dot, the tree is in leaf {leaf} and says {q[leaf]:.2f}, and the student says "
            f"{snapshot.output[point]:.2f}. It names the right leaf for {snapshot.agreement:.0%} "
            "of the flights."
        )
        return Frame(panels, caption)

    sliders = [Slider("training steps", all_steps, 4), Slider("hour", range(6, 24), 7)]
    return MovingFigure(sliders, draw)
