"""What every part of a network has in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tinygbm.runtime import Floats, Ints

Random = np.random.Generator


class RowGradient(NamedTuple):
    """The gradient of an embedding table, for the table rows that were looked up.

    It is zero for all others. See `embedding`, and skip this class on a first reading.
    """

    rows: Ints  # distinct
    values: Floats  # (len(rows), dim)
    uses: Floats | None = None  # each table row's look-ups, divided by the batch size

    def to_dense(self, shape: tuple[int, ...]) -> Floats:
        dense = np.zeros(shape, self.values.dtype)
        dense[self.rows] = self.values
        return dense


@dataclass(eq=False)
class Parameter:
    """An array that is learnt.

    A layer's `backward` sets the gradient. The optimiser's step then uses it, and clears it.
    """

    value: Floats
    grad: Floats | RowGradient | None = None
    trainable: bool = True  # False for what is frozen, and for statistics that a layer keeps itself


class Layer:
    """A function with a hand-written derivative.

    `backward` is one step of the chain rule. For out = x², `forward` returns `x**2, x`, and
    `backward(d_out, x)` returns `d_out * 2 * x`.

    A whole model is a layer too, and so is a model together with its loss.

    A layer keeps nothing between its two passes. `forward` returns a *cache*, with whatever
    `backward` will need, and the caller hands it back. A layer computes in the dtype of its input
    and parameters, which is float32 for training and float64 for checks.
    """

    def forward(self, x: Any, rng: Random | None = None) -> tuple[Any, Any]:
        """The output and the cache. `rng` is given in training, and is None when predicting."""
        raise NotImplementedError

    def backward(self, d_out: Any, cache: Any) -> Any:
        """Given d_out = ∂loss/∂output, set each parameter's `grad`, and return ∂loss/∂x.

        Where x is ids or data, which nobody can change, return None.
        """
        raise NotImplementedError

    def __call__(self, x: Any) -> Any:
        """The output, when predicting."""
        out, _ = self.forward(x)
        return out

    def parameters(self) -> dict[str, Parameter]:
        """Every parameter among the attributes and in inner layers, by names like layers.0.bias."""
        found = {}
        for path, layer in self.layers_within().items():
            for name, member in _members(vars(layer)):
                if isinstance(member, Parameter):
                    found[path + name] = member
        return found

    def layers_within(self, path: str = "") -> dict[str, "Layer"]:
        """This layer and all that it holds, by the start of their parameters' names."""
        found = {path: self}
        for name, member in _members(vars(self)):
            if isinstance(member, Layer):
                found |= member.layers_within(f"{path}{name}.")
        return found

    def astype(self, dtype: Any) -> "Layer":
        """Convert every parameter in place."""
        for parameter in self.parameters().values():
            parameter.value = parameter.value.astype(dtype)
        return self


def _members(attributes: dict[Any, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    """Attributes by name. A list or a dict is opened, and gives its items."""
    for name, item in attributes.items():
        if isinstance(item, dict):
            yield from _members(item, f"{path}{name}.")
        elif isinstance(item, list | tuple):
            yield from _members(dict(enumerate(item)), f"{path}{name}.")
        else:
            yield f"{path}{name}", item
