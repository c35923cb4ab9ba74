"""Each parameter is described once, by the class that declares it, and shown wherever it is met."""

import inspect
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from numpy.testing import assert_allclose

from distill import DeepGBMRegressor
from distill.fit import DeepGBMSettings, fit_deepgbm
from docs.parameters import FAMILIES, MARKED_TABLE, PAGES, table, with_fresh_tables
from gbcent import GBCENTRanker, GBCENTRegressor
from gbcent.fit import GBCENTSettings, fit_gbcent
from tests.helpers import QUICK, ROOT, shop
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.fit import GBDTSettings, fit_gbdt
from tinygbm.losses import LOSSES
from tinygbm.tabular import Run, fit_and_refit, hold_out, read_training_rows
from tinygbm.tabular.estimator.documenting import HEADING, own_parameters


def declaring_class(kind, name):
    return next(family for family in kind.__mro__ if name in inspect.get_annotations(family))


def entry_lines(kind):
    """The lines of the docstring that start an entry: "name : type, default=value"."""
    _, section = inspect.getdoc(kind).split(HEADING)
    return [line for line in section.splitlines() if not line.startswith(" ")]


@pytest.mark.parametrize("kind", [*QUICK, GBCENTRanker])
def test_help_and_the_manual_give_every_parameter_in_the_words_of_its_declaration(kind):
    shown = " ".join(inspect.getdoc(kind).split())
    own = getattr(kind, "own_descriptions", {})
    assert len(entry_lines(kind)) == len(fields(kind)) - list(own.values()).count(None)
    for field in [field for field in fields(kind) if field.name not in own]:
        owner = declaring_class(kind, field.name)
        assert any(owner in owners for owners in FAMILIES.values())
        (entry,) = [entry for entry in own_parameters(owner) if entry.name == field.name]
        assert f"{field.name} : {entry.type}, default={entry.default} {entry.text}" in shown
        assert eval(entry.default) == field.default


def test_the_help_of_trees_names_just_the_losses_of_their_task():
    of_classifier, of_regressor = map(inspect.getdoc, (GBDTClassifier, GBDTRegressor))
    for name in LOSSES:
        is_for_classes = name in ("logistic", "softmax")
        assert (f"'{name}'" in of_classifier) == is_for_classes
        assert (f"'{name}'" in of_regressor) != is_for_classes
    assert "tweedie" not in of_classifier


@pytest.mark.parametrize(
    ("kind", "fit", "settings"),
    [
        (GBDTRegressor, fit_gbdt, GBDTSettings),
        (DeepGBMRegressor, fit_deepgbm, DeepGBMSettings),
        (GBCENTRegressor, fit_gbcent, GBCENTSettings),
    ],
)
def test_a_plain_function_at_its_defaults_makes_the_estimators_model(kind, fit, settings):
    X = shop(120)[0].drop(columns="shelf").assign(serial=range(120))
    y = np.random.default_rng(0).normal(size=120) + X["size"]
    _, rows = read_training_rows(X, y)
    run = Run(seed=0)
    fitted = fit_and_refit(fit, hold_out(rows, 0.1, run.rng, refit=True), settings(), run)
    model = getattr(fitted, "model", fitted)
    assert_allclose(model.scores(rows)[0], kind().fit(X, y).predict(X), atol=1e-5)


@pytest.mark.parametrize("settings", [GBDTSettings, DeepGBMSettings, GBCENTSettings])
def test_settings_are_checked_as_parameters_are(settings):
    with pytest.raises(ValueError, match="learning_rate must be a number in"):
        settings(learning_rate=-1)


def test_deepgbm_has_at_most_45_parameters():
    assert len(fields(DeepGBMRegressor)) <= 45  # a classifier also has class_weight


def test_the_familys_own_parameters_come_first():
    lines = entry_lines(GBDTClassifier)
    assert lines[1].startswith("loss : ")
    assert lines[-1].startswith("verbose : ")


def test_a_parameter_that_is_declared_again_shows_its_new_default():
    assert "id_prior : a number in [0, inf), default=15.0" in entry_lines(GBCENTRegressor)


def test_the_estimators_import_without_docstrings():
    code = "import distill, gbcent, tinygbm; assert tinygbm.GBDTClassifier.__doc__ is None"
    subprocess.run([sys.executable, "-OO", "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_tables_are_fresh(page):
    text = page.read_text("utf-8")
    assert with_fresh_tables(text) == text, "run: python -m docs.parameters"


def test_the_manual_has_one_table_for_each_family():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    marked = [match["family"] for match in MARKED_TABLE.finditer(manual)]
    assert sorted(marked) == sorted(FAMILIES)


def test_a_stale_table_is_replaced_and_the_prose_is_kept():
    page = "Before.\n<!-- parameters of GBDT: -->\n\n{}\n\n<!-- end of parameters -->\nAfter.\n"
    assert with_fresh_tables(page.format("| stale |")) == page.format(table("GBDT"))
