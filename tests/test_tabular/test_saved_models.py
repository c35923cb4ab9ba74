"""Files written by earlier releases must keep their predictions, and keep learning.

saved_models/v1 has a file of each estimator. saved_models/v1_more has the variants, three classes,
code that was saved by name, and a model that the command trained. Each of those that can learn
online was updated before it was saved. saved_models/v2 has what that version added: the parts of
dates, class weights, one network for all classes, running statistics and a ranker.
saved_models/v3 has schemas, words, statistics of the past, a trend, intervals and what the
updates remember.
"""

import copy
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.helpers import ROOT, output
from tinygbm_lab.cli import main
from tinygbm_lab.experiments import measure
from tinygbm_lab.models import load_model

FOLDER = ROOT / "tests" / "saved_models" / "v1"
MORE = ROOT / "tests" / "saved_models" / "v1_more"
VERSION_2 = ROOT / "tests" / "saved_models" / "v2"
VERSION_3 = ROOT / "tests" / "saved_models" / "v3"
# An old model keeps the values that it was fitted with, though they are no longer the defaults.
SINCE_CHANGED = {
    "validation='random'",
    "reg_lambda=5.0",
    "n_thresholds=0",
    "n_pairs=0",
    "shared_splits=False",
    "patience=3",
    "update_rate=0.1",
    "gbdt2nn_hidden=(64, 32)",
    "beta_decay=0.9",
    "beta_decay_epochs=2",
    "made_up_rows=0",
    "min_beta=0.0",
    "update_rate=0.15",
    "update_share=1.0",
    "update_statistics=False",
}
NOW_THE_DEFAULT = {"n_groups=2"}


def arguments(shown):
    """Each name=value in an estimator's repr."""
    return set(re.findall(r"\w+=(?:\([^)]*\)|[^,()]+)", shown))


def assert_it_goes_on_learning(model, X, expected, atol):
    """A network's plain pass is the same as ever, which shows that its optimiser was kept whole.

    Every other update must at least get nearer to the targets.
    """
    if not hasattr(model, "partial_fit"):
        return
    is_plain = "Factorization" not in repr(model) and "GB" not in type(model).__name__[:2]
    if is_plain and model.get_params().get("update_share", 1) == 1:
        plain = copy.deepcopy(model).set_params(average_weights=False)
        plain.partial_fit(X, expected["y"], force=True)
        assert_allclose(output(plain, X), expected["updated"], atol=atol)
        if not model.average_weights:
            return

    def error():
        return list(measure(model, (X, np.array(expected["y"]))).values())[-1]

    before = error()
    model.partial_fit(X, expected["y"], force=True)
    assert error() < before


def test_a_version_1_file_opens_whole(kind):
    recorded = json.loads((FOLDER / "expected.json").read_text("utf-8"))
    X, expected = pd.DataFrame(recorded["X"]), recorded[kind.__name__]
    X["day"] = pd.to_datetime(X["day"])
    model = kind.load(FOLDER / f"{kind.__name__}.tgbm")
    assert_allclose(output(model, X), expected["output"], atol=1e-5)
    assert len(model.history_) == expected["steps"]
    assert set(model.get_params()) >= set(expected["params"])
    if "y" in expected:
        assert_it_goes_on_learning(model, X, expected, atol=1e-3)


@pytest.mark.parametrize("path", sorted(MORE.glob("*.tgbm")), ids=lambda path: path.stem)
@pytest.mark.parametrize("saved_again", [False, True])
def test_version_1_files_of_every_variant_predict_as_before_and_learn(path, saved_again, tmp_path):
    recorded = json.loads((MORE / "expected.json").read_text("utf-8"))
    X, expected = pd.DataFrame(recorded["X"]), recorded[path.stem]
    model = load_model(path)
    if saved_again:
        model.save(tmp_path / "again.tgbm")
        model = load_model(tmp_path / "again.tgbm")

    assert type(model).__name__ == expected["repr"].split("(")[0]
    recorded_arguments = arguments(expected["repr"]) - NOW_THE_DEFAULT - SINCE_CHANGED
    assert arguments(repr(model)) - SINCE_CHANGED == recorded_arguments
    assert len(model.history_) == expected["steps"]
    origin = expected.get("origin", {})
    origin.pop("day_first", None)  # that is now in the schema
    assert model.origin_ == origin
    assert_allclose(output(model, X), expected["output"], atol=1e-5)
    if "updated" in expected:
        assert_it_goes_on_learning(model, X, expected, atol=1e-4)


@pytest.mark.parametrize("path", sorted(VERSION_2.glob("*.tgbm")), ids=lambda path: path.stem)
@pytest.mark.parametrize("saved_again", [False, True])
def test_version_2_files_predict_as_before_and_learn(path, saved_again, tmp_path):
    expected = json.loads((VERSION_2 / "expected.json").read_text("utf-8"))[path.stem]
    X = pd.DataFrame(**expected["X"])
    if "day" in X:
        X["day"] = pd.to_datetime(X["day"])
    model = load_model(path)
    if saved_again:
        model.save(tmp_path / "again.tgbm")
        model = load_model(tmp_path / "again.tgbm")
    assert_allclose(output(model, X), expected["output"], atol=1e-5)
    if path.stem == "ranker":
        assert_allclose(output(model.partial_fit(X), X), expected["updated"], atol=0.05)
    elif "y" in expected:
        assert_it_goes_on_learning(model, X, expected, atol=5e-3)


def test_the_command_still_reads_an_empty_cell_of_an_older_model_as_a_gap(tmp_path):
    X = pd.DataFrame(json.loads((MORE / "expected.json").read_text("utf-8"))["X"])
    X.to_csv(tmp_path / "rows.csv", index=False)
    path = MORE / "command.tgbm"
    assert main(["predict", str(path), str(tmp_path / "rows.csv"), f"-o={tmp_path}/out.csv"]) == 0
    expected = load_model(path).predict_proba(X.replace({"": None}))
    assert_allclose(pd.read_csv(tmp_path / "out.csv").iloc[:, 1:], expected, atol=1e-5)


@pytest.mark.parametrize("path", sorted(VERSION_3.glob("*.tgbm")), ids=lambda path: path.stem)
def test_version_3_files_predict_and_learn_as_before(path):
    recorded = json.loads((VERSION_3 / "expected.json").read_text("utf-8"))
    X, expected = pd.DataFrame(recorded["X"]), recorded[path.stem]
    model = load_model(path)
    assert_allclose(model.predict(X), expected["output"], atol=1e-4)
    assert_allclose(model.predict_interval(X), expected["interval"], atol=1e-4)
    if "updated" in expected:
        assert_allclose(
            model.partial_fit(X, recorded["y"]).predict(X), expected["updated"], atol=5e-3
        )
