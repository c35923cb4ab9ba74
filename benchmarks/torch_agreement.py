"""Compare outputs, gradients and ten optimiser steps with PyTorch's, in float64.

Exits with 1 on a disagreement.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import nn
from benchmarks import torch_twins
from benchmarks.printing import print_header, print_row
from distill.baselines.networks import baseline
from nn.checking.diagnose import as_dense
from tinygbm.runtime import Floats

TOLERANCE = 1e-9
N_STEPS = 10
N_ROWS = 40
N_IDS = 6
N_FIELDS = 3
rng = np.random.default_rng(0)


class Losses(NamedTuple):
    ours: nn.Loss
    theirs: Callable[[Tensor, Tensor], Tensor]  # of the raw scores and y


class Optimizers(NamedTuple):
    make_ours: Callable[[], nn.SGD | nn.AdamW]
    make_theirs: Callable[[list[Tensor]], torch.optim.Optimizer]


class Case(NamedTuple):
    make_ours: Callable[[], nn.Layer]
    twin: Callable[[torch_twins.Tensors, Any], Tensor]
    loss: str  # a key of LOSSES
    x: Floats | nn.Bags
    y: Floats


class Gaps(NamedTuple):
    """The largest differences from PyTorch, over all steps."""

    outputs: float  # and the loss
    gradients: float
    parameters: float  # after a step


def half_squared_error(raw: Tensor, y: Tensor) -> Tensor:
    return functional.mse_loss(raw, y) / 2


LOSSES = {
    "softmax": Losses(nn.SoftmaxLoss(), functional.cross_entropy),
    "logistic": Losses(nn.LogisticLoss(), functional.binary_cross_entropy_with_logits),
    "squared": Losses(nn.SquaredLoss(), half_squared_error),
}
OPTIMIZERS = {
    "SGD": Optimizers(
        partial(nn.SGD, 0.1, momentum=0.9, weight_decay=0.01),
        partial(torch.optim.SGD, lr=0.1, momentum=0.9, weight_decay=0.01),
    ),
    "AdamW": Optimizers(
        partial(nn.AdamW, 0.01, weight_decay=0.1),
        partial(torch.optim.AdamW, lr=0.01, weight_decay=0.1),
    ),
}


def cases() -> dict[str, Case]:
    x = rng.normal(size=(N_ROWS, 5))
    classes = np.eye(3)[rng.integers(3, size=N_ROWS)]
    # Every id is in every batch, so our sparse step must equal PyTorch's dense one.
    shape = (N_ROWS, N_FIELDS, 2)
    ids = rng.integers(-1, N_IDS, size=shape)
    weights = rng.uniform(0.5, 1.5, shape)
    bags = nn.Bags.of(ids, weights)

    mlp = partial(nn.MLP, [5, 8, 3], rng, batch_norm=True)
    deepfm = partial(baseline, "deepfm", N_IDS, N_FIELDS, dim=4, hidden=[8], rng=rng)
    pnn = partial(baseline, "pnn", N_IDS, N_FIELDS, dim=4, hidden=[8], rng=rng)
    return {
        "MLP with batch norm": Case(mlp, torch_twins.mlp, "softmax", x, classes),
        "DeepFM": Case(deepfm, torch_twins.deepfm, "logistic", bags, classes[:, 0]),
        "PNN": Case(pnn, torch_twins.pnn, "squared", bags, x[:, 0]),
    }


def gap(ours: Floats | float, theirs: Tensor) -> float:
    return float(np.abs(ours - theirs.detach().numpy()).max())


def compare(case: Case, optimizers: Optimizers) -> Gaps:
    """Train our network and its twin side by side, from the same parameters."""
    losses = LOSSES[case.loss]
    objective = nn.MeanLoss(case.make_ours(), losses.ours).astype(np.float64)
    parameters = objective.parameters()
    tensors = {}
    for name, parameter in parameters.items():
        tensors[name] = torch.tensor(parameter.value, requires_grad=parameter.trainable)
    trainable = [name for name, parameter in parameters.items() if parameter.trainable]
    our_optimizer = optimizers.make_ours()
    their_optimizer = optimizers.make_theirs([tensors[name] for name in trainable])

    output_gaps = []
    gradient_gaps = []
    parameter_gaps = []
    for _ in range(N_STEPS):
        our_loss, cache = objective.forward(nn.Batch(case.x, case.y), rng)
        our_raw = cache[1]
        their_raw = case.twin(tensors, case.x)
        their_loss = losses.theirs(their_raw, torch.as_tensor(case.y))
        output_gaps += [gap(our_raw, their_raw), gap(our_loss, their_loss)]

        objective.backward(1.0, cache)
        their_loss.backward()
        for name in trainable:
            parameter = parameters[name]
            our_gradient = as_dense(parameter.grad, parameter.value.shape, name)
            gradient_gaps.append(gap(our_gradient, tensors[name].grad))

        our_optimizer.step(parameters)
        their_optimizer.step()
        their_optimizer.zero_grad()
        for name, parameter in parameters.items():
            parameter_gaps.append(gap(parameter.value, tensors[name]))

    # Unlike Python's max, NumPy's never passes over a NaN.
    return Gaps(np.max(output_gaps), np.max(gradient_gaps), np.max(parameter_gaps))


def main() -> int:
    print_header("Largest difference from PyTorch", "model", "loss", "optimiser", *Gaps._fields)
    agree = True
    for model_name, case in cases().items():
        for optimizer_name, optimizers in OPTIMIZERS.items():
            gaps = compare(case, optimizers)
            cells = [f"{largest:.0e}" for largest in gaps]
            print_row([model_name, case.loss, optimizer_name, *cells])
            agree &= all(largest < TOLERANCE for largest in gaps)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
