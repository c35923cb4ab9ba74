"""A layer's state in the model file.

Each of the library's layers has a `kind`, and is rebuilt by its constructor. A layer or loss of the
user's own has the kind "own". It is written as its class's name and its attributes.
"""

from typing import Any, TypeVar

import numpy as np

import nn
from nn import dense, fm, products
from tinygbm.runtime import Floats
from tinygbm.tabular.storage.own_classes import class_state, find_own_class, is_own, would_hide_code
from tinygbm.tabular.storage.section import Refusal, Section, State
from tinygbm.tabular.storage.values import no_form, read_value, unknown_form, value_state

L = TypeVar("L")
Moments = dict[nn.Parameter, Floats]  # the optimiser's, which the file keeps with their parameters

# What has nothing to remember but its kind.
STATELESS: dict[str, type] = {
    "relu": nn.ReLU,
    "pairwise": nn.Pairwise,
    "flatten": nn.Flatten,
    "product": nn.Product,
    "outer_product": products.OuterProduct,
    "pairwise_terms": fm.PairwiseTerms,
    "sum": fm.Sum,
    "squared": nn.SquaredLoss,
    "logistic": nn.LogisticLoss,
    "softmax": nn.SoftmaxLoss,
}


class LayerWriter:
    """A family with layers of its own extends `layer`."""

    def __init__(self, moments: Moments) -> None:
        self.moments = moments

    def parameter(self, parameter: nn.Parameter) -> State:
        return {"values": parameter.value, "moments": self.moments.get(parameter)}

    def optional(self, layer: nn.Layer | None) -> State | None:
        return None if layer is None else self.layer(layer)

    def layer(self, layer: Any) -> State:
        """The state of a layer, or of a loss."""
        for kind, cls in STATELESS.items():
            if type(layer) is cls:
                return {"kind": kind}

        match type(layer):
            case nn.Dense:
                return {
                    "kind": "dense",
                    "weight": self.parameter(layer.weight),
                    "bias": self.parameter(layer.bias),
                    "input_gradient": layer.input_gradient,
                }
            case nn.Dropout:
                return {"kind": "dropout", "rate": layer.rate}
            case nn.BatchNorm:
                return {
                    "kind": "batch_norm",
                    "gamma": self.parameter(layer.gamma),
                    "beta": self.parameter(layer.beta),
                    "mean": self.parameter(layer.mean),
                    "variance": self.parameter(layer.variance),
                    "momentum": layer.momentum,
                    "eps": layer.eps,
                }
            case nn.Sequential | nn.MLP:
                return {"kind": "sequence", "layers": [self.layer(one) for one in layer.layers]}
            case dense.Offset:
                return {"kind": "offset", "network": self.layer(layer.network)}
            case nn.Embedding:
                table = self.parameter(layer.table)
                return {"kind": "embedding", "table": table, "scale": layer.scale}
            case nn.Linear:
                return {
                    "kind": "linear",
                    "bias": self.parameter(layer.bias),
                    "weights": self.parameter(layer.weights.table),
                }
            case nn.FM:
                return {
                    "kind": "fm",
                    "linear": self.optional(layer.linear),
                    "embedding": self.optional(layer.embedding),
                    "terms": [self.layer(term) for term in layer.terms],
                    "n_outputs": layer.n_outputs,
                    "linear_dropout": layer.linear_dropout.rate,
                }
        return self._own(layer)

    def _own(self, layer: Any) -> State:
        if not is_own(type(layer)):
            return no_form(layer)
        class_name = type(layer).__name__
        if getattr(layer, "__slots__", ()):
            raise TypeError(f"cannot save a {class_name}: its attributes are in __slots__")
        attributes = []
        for name, value in vars(layer).items():
            try:
                attributes.append({"name": name, "value": value_state(value, self._attribute)})
            except TypeError as error:
                raise TypeError(f"cannot save {class_name}.{name}: {error}") from None
        return {"kind": "own", "class": class_state(type(layer)), "attributes": attributes}

    def _attribute(self, value: Any) -> State:
        if isinstance(value, nn.Parameter):
            return {"parameter": self.parameter(value) | {"trainable": value.trainable}}
        if isinstance(value, nn.Layer | nn.Loss):
            return {"layer": self.layer(value)}
        return no_form(value)


class LayerReader:
    """The inverse of `LayerWriter`. A family with layers of its own extends `build`."""

    def __init__(self) -> None:
        self.moments: Moments = {}
        self.rng = np.random.default_rng(0)  # for the constructors. What they draw is overwritten

    def parameter(self, section: Section, *shape: int | None) -> nn.Parameter:
        parameter = nn.Parameter(section.array("values", np.floating, *shape))
        if not section.is_none("moments"):
            self.moments[parameter] = section.array("moments", parameter.value.dtype, None, None)
        return parameter

    def layer(self, section: Section, wanted: type[L]) -> L:
        """The layer or loss in a section, which must be of the class `wanted`."""
        layer = self.build(section.text("kind"), section)
        section.require(isinstance(layer, wanted), "is of the wrong kind")
        return layer

    def optional(self, section: Section, key: str, wanted: type[L]) -> L | None:
        return None if section.is_none(key) else self.layer(section.section(key), wanted)

    def layers(self, section: Section, key: str, wanted: type[L]) -> list[L]:
        return [self.layer(one, wanted) for one in section.sections(key)]

    def build(self, kind: str, section: Section) -> Any:
        match kind:
            case "dense":
                return self._dense(section)
            case "dropout":
                return nn.Dropout(section.number("rate"))
            case "batch_norm":
                return self._batch_norm(section)
            case "sequence":
                return nn.Sequential(*self.layers(section, "layers", nn.Layer))
            case "offset":
                return dense.Offset(self.layer(section.section("network"), nn.Layer))
            case "embedding":
                return self._embedding(section)
            case "linear":
                return self._linear(section)
            case "fm":
                return self._fm(section)
            case "own":
                return self._own(section)
        return STATELESS[section.text("kind", among=STATELESS)]()

    # Each layer is built empty, and then gets its parameters.

    def _dense(self, section: Section) -> nn.Dense:
        layer = nn.Dense(0, 0, self.rng, section.flag("input_gradient"))
        layer.weight = self.parameter(section.section("weight"), None, None)
        layer.bias = self.parameter(section.section("bias"), layer.weight.value.shape[1])
        return layer

    def _batch_norm(self, section: Section) -> nn.BatchNorm:
        layer = nn.BatchNorm(0, section.number("momentum"), section.number("eps"))
        layer.gamma = self.parameter(section.section("gamma"), None)
        width = len(layer.gamma.value)
        layer.beta = self.parameter(section.section("beta"), width)
        layer.mean.value = self.parameter(section.section("mean"), width).value
        layer.variance.value = self.parameter(section.section("variance"), width).value
        return layer

    def _embedding(self, section: Section) -> nn.Embedding:
        layer = nn.Embedding(0, 0, self.rng, section.number("scale"))
        layer.table = self.parameter(section.section("table"), None, None)
        return layer

    def _linear(self, section: Section) -> nn.Linear:
        layer = nn.Linear(0, self.rng)
        layer.bias = self.parameter(section.section("bias"), None)
        n_outputs = len(layer.bias.value)
        layer.weights.table = self.parameter(section.section("weights"), None, n_outputs)
        return layer

    def _fm(self, section: Section) -> nn.FM:
        layer = nn.FM(
            n_ids=0,
            dim=0,
            rng=self.rng,
            terms=self.layers(section, "terms", nn.Layer),
            linear=False,
            n_outputs=section.whole("n_outputs", low=1),
            linear_dropout=section.number("linear_dropout"),
        )
        layer.linear = self.optional(section, "linear", nn.Linear)
        layer.embedding = self.optional(section, "embedding", nn.Embedding)
        section.require(bool(layer.terms) == bool(layer.embedding), "needs both terms and vectors")
        return layer

    def _own(self, section: Section) -> Any:
        """We cannot know its constructor's arguments, so it gets its attributes directly."""
        saved = section.section("class")
        name = saved.text("name")
        cls = find_own_class([nn.Layer, nn.Loss], name, saved.text("module"))
        if cls is None:
            raise Refusal(
                f"it needs your layer or loss {name}: define or import that class, and load again"
            )
        layer: Any = object.__new__(cls)
        for attribute in section.sections("attributes"):
            key = attribute.text("name")
            attribute.require(not would_hide_code(cls, key), f"may not set {key!r}")
            vars(layer)[key] = read_value(attribute.anything("value"), self._attribute)
        return layer

    def _attribute(self, state: State) -> Any:
        outer = Section(state, "an attribute of your own layer")
        value: Any
        if state.keys() == {"layer"}:
            value = self.layer(outer.section("layer"), object)
        elif state.keys() == {"parameter"}:
            section = outer.section("parameter")
            value = self.parameter(section, *np.shape(section.anything("values")))
            value.trainable = section.flag("trainable")
        else:
            return unknown_form(state)
        outer.require_all_read()
        return value
