"""What scikit-learn expects of an estimator, without needing scikit-learn."""

import copy
import inspect
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeVar

from tinygbm.tabular.estimator.other_names import no_such_parameter
from tinygbm.tabular.options import values_of

ROUTED = ("sample_weight", "groups", "eval_set", "eval_sample_weight", "classes")

Self = TypeVar("Self", bound="Parameters")


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters:
    """An estimator's parameters are its dataclass fields."""

    is_classifier: ClassVar[bool]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments.

        With `deep`, also those of an inner estimator, by names such as `teacher__num_leaves`.
        """
        own = values_of(self, type(self))
        inner = {}
        for name, value in own.items():
            if deep and isinstance(value, Parameters):
                for inner_name, inner_value in value.get_params().items():
                    inner[f"{name}__{inner_name}"] = inner_value
        return own | inner

    def set_params(self: Self, **params: Any) -> Self:
        """Change the constructor's arguments, by the names that `get_params` gives."""
        # An inner estimator is set first, and its own parameters after it.
        for key in sorted(params, key=lambda key: "__" in key):
            name, _, inner_name = key.partition("__")
            if name not in self.get_params(deep=False):
                raise ValueError(no_such_parameter(type(self), name, self.get_params(deep=False)))
            if not inner_name:
                setattr(self, name, params[key])
            elif isinstance(getattr(self, name), Parameters):
                getattr(self, name).set_params(**{inner_name: params[key]})
            else:
                raise ValueError(f"cannot set {key}: pass an estimator as {name} first")
        return self

    def unfitted_copy(self: Self) -> Self:
        """A new estimator with the same parameters."""
        params = {}
        for name, value in self.get_params(deep=False).items():
            is_estimator = isinstance(value, Parameters)
            params[name] = value.unfitted_copy() if is_estimator else copy.copy(value)
        return type(self)(**params)

    def __repr__(self) -> str:
        changed = []
        for field in fields(self):
            shown = repr(getattr(self, field.name))
            if shown != repr(field.default):
                changed.append(f"{field.name}={shown}")
        return f"{type(self).__name__}({', '.join(changed)})"

    # With scikit-learn's "metadata routing" on, a pipeline asks what else each method takes.

    def get_metadata_routing(self) -> Any:
        """Which of the arguments beside X and y a pipeline or a search is to pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if "_metadata_request" in vars(self):
            return copy.deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "partial_fit", "score"):
            taken = inspect.signature(getattr(self, method, lambda: None)).parameters
            for name in ROUTED:
                if name in taken:
                    getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self: Self, **wanted: Any) -> Self:
        """Ask a pipeline or a search for arguments of `fit`, such as `sample_weight=True`."""
        return self._request("fit", wanted)

    def set_partial_fit_request(self: Self, **wanted: Any) -> Self:
        """The same for `partial_fit`."""
        return self._request("partial_fit", wanted)

    def set_score_request(self: Self, **wanted: Any) -> Self:
        """The same for `score`."""
        return self._request("score", wanted)

    def _request(self: Self, method: str, wanted: dict[str, Any]) -> Self:
        request = self.get_metadata_routing()
        taken = getattr(request, method).requests
        for name, alias in wanted.items():
            if name not in taken:
                raise TypeError(f"Unexpected args: {name!r}. {method} takes {list(taken)}")
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request: Any = request  # scikit-learn's `clone` knows this name
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier" if self.is_classifier else "regressor",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if self.is_classifier else None,
            regressor_tags=None if self.is_classifier else RegressorTags(),
            input_tags=InputTags(allow_nan=True, sparse=True),
        )
