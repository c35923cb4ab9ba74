"""Each parameter is described once, by the class that declares it, and shown wherever it is met."""

import inspect
import subprocess
import sys
from dataclasses import fields

import pytest

from docs.parameters import FAMILIES, MARKED_TABLE, PAGES, table, with_fresh_tables
from gbcent import GBCENTRegressor
from tests.helpers import QUICK, ROOT
from tinygbm import GBDTClassifier
from tinygbm.estimator import GBDT
from tinygbm.tabular.estimator.documenting import HEADING, own_parameters


def declaring_class(kind, name):
    return next(family for family in kind.__mro__ if name in inspect.get_annotations(family))


def entry_lines(kind):
    """The lines of the docstring that start an entry: "name : type, default=value"."""
    _, section = inspect.getdoc(kind).split(HEADING)
    return [line for line in section.splitlines() if not line.startswith(" ")]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_class_describes_just_the_parameters_that_it_declares(family):
    declared = {field.name for field in fields(family)} & set(inspect.get_annotations(family))
    assert sorted(parameter.name for parameter in own_parameters(family)) == sorted(declared)


@pytest.mark.parametrize("family", FAMILIES)
def test_no_word_of_a_section_is_passed_over(family):
    _, section = inspect.getdoc(family).split(HEADING)
    read = [f"{entry.name} : {entry.type} {entry.text}" for entry in own_parameters(family)]
    assert " ".join(read).split() == section.split()


@pytest.mark.parametrize("kind", QUICK)
def test_help_gives_every_parameter_in_the_words_of_the_class_that_declares_it(kind):
    shown = " ".join(inspect.getdoc(kind).split())
    assert len(entry_lines(kind)) == len(fields(kind))
    for field in fields(kind):
        family = declaring_class(kind, field.name)
        assert family in FAMILIES
        (entry,) = [entry for entry in own_parameters(family) if entry.name == field.name]
        text = " ".join(entry.text.split())
        assert f"{field.name} : {entry.type}, default={entry.default} {text}" in shown
        assert eval(entry.default) == field.default


def test_the_familys_own_parameters_come_first():
    lines = entry_lines(GBDTClassifier)
    assert lines[0].startswith("loss : ")
    assert lines[-1].startswith("verbose : ")


def test_a_parameter_that_is_declared_again_shows_its_new_default():
    assert "id_prior : float, default=15.0" in entry_lines(GBCENTRegressor)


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
    assert sorted(marked) == sorted(family.__name__ for family in FAMILIES)


def test_a_stale_table_is_replaced_and_the_prose_is_kept():
    page = "Before.\n<!-- parameters of GBDT: -->\n\n{}\n\n<!-- end of parameters -->\nAfter.\n"
    assert with_fresh_tables(page.format("| stale |")) == page.format(table(GBDT))
