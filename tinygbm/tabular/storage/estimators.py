"""The state that every estimator has: its parameters, its reader, its classes and its history."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from tinygbm.tabular.estimator.fitted import Fitted
from tinygbm.tabular.estimator.sklearn_api import Parameters
from tinygbm.tabular.options import NotSaved, option_of
from tinygbm.tabular.run import Step
from tinygbm.tabular.storage.foresight import (
    intervals_state,
    read_intervals,
    read_trend,
    trend_state,
)
from tinygbm.tabular.storage.memory import memory_state, read_memory
from tinygbm.tabular.storage.own_classes import (
    class_state,
    descendants,
    find_own_class,
    is_own,
    would_hide_code,
)
from tinygbm.tabular.storage.reader import read_reader, reader_state
from tinygbm.tabular.storage.section import Refusal, Section, State
from tinygbm.tabular.storage.values import no_form, read_value, unknown_form, value_state

SET_BY_FIT: tuple[str, ...] = (
    "reader_",
    "classes_",
    "models_",
    "steps_",
    "origin_",
    "class_weights_",
    "trend_",
    "intervals_",
    "memory_",
)

# Writing


def estimator_state(estimator: Fitted) -> State:
    cls = type(estimator)
    if not cls.saved_as:
        raise TypeError(f"cannot save a {cls.__name__}: derive it from one of tinygbm's estimators")
    names = _parameter_names(_library_class(cls.saved_as))
    return {
        "name": cls.saved_as,
        "subclass": class_state(cls) if is_own(cls) else None,
        "parameters": {name: _parameter_state(getattr(estimator, name)) for name in names},
        "own": _own_state(estimator, ours=[*names, *SET_BY_FIT, "_metadata_request"]),
        "fitted": _fitted_state(estimator) if estimator.__sklearn_is_fitted__() else None,
    }


def _parameter_state(value: Any) -> Any:
    return value_state(_as_plain(value), other=_inner_estimator_state)


def _as_plain(value: Any) -> Any:
    """A collection of any kind as a list, tuple or dict, and code by its name alone."""
    if value is None or isinstance(value, bool | int | float | str | np.generic | Parameters):
        return value
    if isinstance(value, Mapping):
        return {key: _as_plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_as_plain, value))
    if isinstance(value, Iterable):
        return list(map(_as_plain, value))
    name = getattr(value, "__name__", type(value).__name__)
    return NotSaved(f"<{name}, not saved>")


def _inner_estimator_state(value: Any) -> State:
    if isinstance(value, Parameters):
        return {"estimator": estimator_state(value)}  # type: ignore[arg-type]
    return no_form(value)


def _own_state(estimator: Fitted, ours: list[str]) -> list[State]:
    """The parameters that a subclass adds, and any other attribute that the user has set."""
    arguments = inspect.signature(type(estimator)).parameters
    for name, argument in arguments.items():
        takes_many = argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
        if argument.default is argument.empty and not takes_many and name not in vars(estimator):
            raise TypeError(f"cannot save: loading needs {name}, so keep it as self.{name}")

    states = []
    for name, value in vars(estimator).items():
        if name in ours:
            continue
        try:
            state = value_state(value, other=_inner_estimator_state)
        except TypeError as error:
            # Code that the constructor takes or makes is saved by name. Data must not be lost.
            from_constructor = name in arguments or (callable(value) and not name.endswith("_"))
            if isinstance(value, Iterable) or not from_constructor:
                raise TypeError(f"cannot save the attribute {name}: {error}") from None
            state = _parameter_state(value)
        states.append({"name": name, "value": state})
    return states


def _fitted_state(estimator: Fitted) -> State:
    classes = np.asarray(estimator.classes_) if estimator.is_classifier else None
    steps = estimator.history_
    return {
        "reader": reader_state(estimator.reader_),
        "classes": value_state(classes),
        "class_weights": estimator.class_weights_,
        "models": [estimator.model_state(model) for model in estimator.models_],
        "trend": estimator.trend_ and trend_state(estimator.trend_),
        "intervals": estimator.intervals_ and intervals_state(estimator.intervals_),
        "memory": memory_state(estimator.memory_, len(estimator.models_)),
        "history": {
            "stages": steps["stage"].tolist(),
            "steps": steps["step"].to_numpy(np.int64),
            "measures": steps[["train_loss", "valid_loss", "valid_score"]].to_numpy(np.float64),
        },
        "origin": value_state(estimator.origin_),
    }


# Reading


def read_estimator(section: Section, wanted: type[Fitted] | None = None) -> Fitted:
    """An estimator of the class `wanted`, or if that is None, of the class that was saved."""
    library_class = _library_class(section.text("name"))
    cls = _class_to_build(section, library_class, wanted)

    names = _parameter_names(library_class)
    parameters = _read_parameters(section.section("parameters"), library_class)
    for attribute in section.sections("own"):
        name = attribute.text("name")
        if name in [*names, *SET_BY_FIT] or would_hide_code(cls, name):
            warnings.warn(f"{name} is taken, so the saved one is now own_{name}", stacklevel=5)
            name = f"own_{name}"
        parameters[name] = _read_parameter(attribute.anything("value"))
    estimator = _construct(cls, parameters)

    if not section.is_none("fitted"):
        _read_fitted(section.section("fitted"), estimator)
    return estimator


def _read_parameters(section: Section, cls: type[Fitted]) -> dict[str, Any]:
    """A file lacks the parameters that came after it. Each of those says what that implies."""
    saved_names = section.keys()
    unknown = [name for name in saved_names if name not in _parameter_names(cls)]
    if unknown:
        raise Refusal(f"it has the parameter {unknown[0]!r}, which this tinygbm lacks: upgrade it")

    values = {}
    for parameter in fields(cls):
        declared = option_of(parameter)
        if parameter.name in saved_names:
            values[parameter.name] = _read_parameter(section.anything(parameter.name))
        elif declared is not None and declared.before is not MISSING:
            values[parameter.name] = declared.before
        else:
            values[parameter.name] = parameter.default

    # Predicting needs this one. `fit` checks the rest.
    threads_fit = values["n_jobs"] is None or type(values["n_jobs"]) is int
    section.require(threads_fit, "needs a whole number as 'n_jobs'")
    return values


def _construct(cls: Any, values: dict[str, Any]) -> Fitted:
    """A subclass's constructor may take other arguments than ours does. It gets what it takes."""
    arguments = inspect.signature(cls).parameters
    estimator = cls(**{name: value for name, value in values.items() if name in arguments})
    for name, value in values.items():
        was_made_anew = name not in arguments and getattr(estimator, name, None) is not None
        if not (isinstance(value, NotSaved) and was_made_anew):
            setattr(estimator, name, value)
    return estimator


def _class_to_build(
    section: Section, library_class: type[Fitted], wanted: type[Fitted] | None
) -> Any:
    name = library_class.saved_as
    if wanted is not None and wanted.saved_as != name:
        raise Refusal(f"it holds a {name}; open it with {name}.load")
    if section.is_none("subclass"):
        return wanted or library_class

    saved = section.section("subclass")
    subclass = saved.text("name")
    module = saved.text("module")
    cls = wanted or find_own_class([library_class], subclass, module) or library_class
    if cls.__name__ != subclass:
        warnings.warn(
            f"the model was saved by the subclass {subclass}, and opens as a {cls.__name__}, "
            f"without the methods of {subclass}. To have them, open it with {subclass}.load",
            stacklevel=6,
        )
    return cls


def _read_parameter(state: Any) -> Any:
    return read_value(state, other=_read_inner_estimator)


def _read_inner_estimator(state: State) -> Any:
    if state.keys() != {"estimator"}:
        return unknown_form(state)
    section = Section(state["estimator"], "an inner estimator")
    estimator = read_estimator(section)
    section.require_all_read()
    return estimator


def _read_fitted(section: Section, estimator: Fitted) -> None:
    models = [estimator.read_model(model) for model in section.sections("models")]
    section.require(models, "has no model")
    reader = read_reader(section.section("reader"))
    history = _read_history(section.section("history"))

    if estimator.is_classifier:
        # The labels keep their saved order, whatever the user has renamed them to.
        labels = np.asarray(read_value(section.anything("classes")))
        section.require(labels.ndim == 1, "needs a list as 'classes'")
        estimator.adopt(models, reader, np.arange(len(labels)), history).classes_ = labels
        if not section.is_none("class_weights"):
            estimator.class_weights_ = section.array("class_weights", np.float64, len(labels))
    else:
        has_none = section.is_none("classes") and section.is_none("class_weights")
        section.require(has_none, "has classes, though it predicts a number")
        estimator.adopt(models, reader, history=history)

    if not section.is_none("trend"):
        estimator.trend_ = read_trend(section.section("trend"), reader)
    if not section.is_none("intervals"):
        estimator.intervals_ = read_intervals(section.section("intervals"))
    estimator.memory_ = read_memory(section.section("memory"), len(models))
    estimator.origin_ = read_value(section.anything("origin"))
    section.require(isinstance(estimator.origin_, dict), "needs a dict as 'origin'")


def _read_history(section: Section) -> list[Step]:
    stages = section.items("stages", str)
    steps = section.array("steps", np.int64, len(stages)).tolist()
    measures = section.array("measures", np.float64, len(stages), 3).tolist()
    lines = zip(stages, steps, measures, strict=True)
    return [Step(stage, step, *measured) for stage, step, measured in lines]


def _library_class(name: str) -> type[Fitted]:
    for cls in descendants(Parameters):
        if vars(cls).get("saved_as") == name and name and not is_own(cls):
            return cls
    raise Refusal(f"it holds a {name[:50]}, which is unknown here. Is its package imported?")


def _parameter_names(cls: type[Fitted]) -> list[str]:
    return [parameter.name for parameter in fields(cls)]
