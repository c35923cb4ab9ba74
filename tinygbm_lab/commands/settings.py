"""Build the unfitted model that a command's options ask for."""

import argparse
import ast
from collections.abc import Sequence
from typing import Any

from gbcent import GBCENTRanker
from tinygbm_lab.commands.table import Table, multi_valued_separators
from tinygbm_lab.models import make_model


def model_for(
    table: Table, name: str, options: argparse.Namespace, settings: Sequence[str] = ()
) -> Any:
    """The named model, told about the table's columns. Each of the `settings` is KEY=VALUE."""
    has_classes = table.task != "regression"
    # The table's rows are sorted already. Its time may have been left out of the features.
    validation = "tail" if table.time else None
    model: Any
    if table.task == "ranking":
        model = GBCENTRanker(variant=name, validation=validation)
    else:
        model = make_model(name, has_classes, validation=validation)

    ids = [*options.categorical, *options.user, *options.item]
    categorical = [column for column in table.rows.X if column in ids]
    if options.time in table.rows.X and options.time not in categorical:
        model.set_params(time=options.time)
    multi_valued = multi_valued_separators(options)
    model.set_params(categorical=categorical or None, multi_valued=multi_valued or None)
    model.set_params(text=[column for column in table.rows.X if column in options.text] or None)
    if hasattr(model, "user") and (options.user or options.item):
        model.set_params(user=options.user, item=options.item)

    for setting in settings:
        _apply_setting(model, setting, has_classes)
    return model


def read_setting(setting: str) -> tuple[str, object]:
    key, equals, text = setting.partition("=")
    if not equals:
        raise ValueError(f"--set takes KEY=VALUE, such as learning_rate=0.05, not {setting!r}")
    return key.strip(), _read_value(text.strip())


def _apply_setting(model: Any, setting: str, has_classes: bool) -> None:
    key, value = read_setting(setting)
    # DeepGBM's default teacher is None, which has no parameters to set.
    if key.startswith("teacher__") and hasattr(model, "teacher") and model.teacher is None:
        model.teacher = make_model("gbdt", has_classes)
    model.set_params(**{key: value})


def _read_value(text: str) -> object:
    """A Python literal, with true, false and none in any case. Any other text stays text."""
    if text.lower() in ("true", "false", "none"):
        text = text.capitalize()
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
