"""Every lesson runs, with its answers, and so checks the claims of its prose.

The slowest ones run with shortened fits, and their claims are checked only with --whole-lessons.
"""

import ast
import re
import runpy
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib import pyplot

from docs import notebooks
from docs.book import LESSONS, cells_of, has_tag, reading_minutes
from docs.notebooks import FIGURE
from tests.helpers import ROOT
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular.estimator.base import Estimator
from tinygbm_lab.data import load_groceries
from tinygbm_lab.lessons import description_in, load_lesson, show_figure

each = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
OUTLINE = [
    "**The question.**",
    "**This lesson assumes**",
    "## Building it",
    "## The library's code",
    "## On real data",
    "## Summary",
    "## Exercises",
    "## Further reading",
]


SLOW = ("11", "17", "20", "21", "22", "27", "28")
MOST = {"epochs": 1, "n_estimators": 6, "made_up_rows": 500}


def shorten_the_fits(monkeypatch):
    whole_fit = Estimator.fit

    def short_fit(self, *arguments, **named):
        for name, value in self.get_params().items():
            most = MOST.get(name.removeprefix("teacher__"))
            if most and not (isinstance(value, int) and value < most):
                self.set_params(**{name: most})
        if self.get_params().get("teacher", "") is None:
            kind = GBDTClassifier if self.is_classifier else GBDTRegressor
            self.set_params(teacher=kind(n_estimators=MOST["n_estimators"]))
        return whole_fit(self, *arguments, **named)

    def fewer_groceries():
        return tuple(part[::8] for part in load_groceries())

    monkeypatch.setattr(Estimator, "fit", short_fit)
    monkeypatch.setattr("distill.leaf_embedding.STEPS", 2)
    monkeypatch.setattr("tinygbm_lab.data.load_groceries", fewer_groceries)


@each
def test_a_lesson_runs_and_draws(lesson, monkeypatch, tmp_path, pytestconfig):
    if lesson.name.startswith(SLOW) and not pytestconfig.getoption("whole_lessons"):
        shorten_the_fits(monkeypatch)
        cells = [cell for cell in cells_of(lesson) if not has_tag(cell, "check")]
        lesson = tmp_path / lesson.name
        lesson.write_text("\n".join(c.source for c in cells if c.cell_type == "code"), "utf-8")
    matplotlib.use("agg")
    shown = []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf().canvas.draw()))
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(lesson))
    pyplot.close("all")
    assert shown


@each
def test_a_lesson_follows_the_outline_and_has_a_diagram(lesson):
    prose = "\n".join(cell.source for cell in cells_of(lesson) if cell.cell_type == "markdown")
    places = [prose.index(part) for part in OUTLINE]
    assert places == sorted(places)
    assert FIGURE.search(prose)


@each
def test_every_exercise_has_an_answer_and_some_answer_has_code(lesson):
    cells = cells_of(lesson)
    after_exercises = [
        following for cell, following in pairwise(cells) if "**Exercise " in cell.source
    ]
    assert len(after_exercises) == lesson.read_text("utf-8").count("**Exercise ") >= 3
    assert all(has_tag(cell, "answer") for cell in after_exercises)
    assert any(has_tag(cell, "answer") and cell.cell_type == "code" for cell in cells)


def names_in(cells):
    """The names that the code of these cells defines, and those that it reads."""
    defined = set()
    read = set()
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else defined).add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.alias):
            defined.add(node.asname or node.name)
        elif isinstance(node, ast.arg):
            defined.add(node.arg)
        elif isinstance(node, ast.ExceptHandler):
            defined.add(node.name)
    return defined, read


@each
def test_the_checks_stay_out_of_the_readers_way(lesson):
    checks = [cell for cell in cells_of(lesson) if has_tag(cell, "check")]
    shown = [cell for cell in cells_of(lesson) if not has_tag(cell, "check")]
    assert checks
    assert not any(re.search("^assert ", cell.source, re.MULTILINE) for cell in shown)

    defined, read = names_in(shown)
    defined_by_checks, _ = names_in(checks)
    assert read & (defined_by_checks - defined) == set()

    for notebook in (notebooks.for_site(lesson), notebooks.for_download(lesson)):
        assert '"assert ' not in notebook


@each
def test_a_lessons_notebook_is_fresh_and_says_how_to_install(lesson):
    notebook = lesson.with_suffix(".ipynb").read_text("utf-8")
    assert notebook == notebooks.for_download(lesson), "run: python -m docs.notebooks"
    assert (
        "%pip install" in notebook and re.findall(r"\]\((?!https://|http://)[\w.]", notebook) == []
    )


def test_every_diagram_is_used_and_can_be_shown(capsys):
    text = "".join(lesson.read_text("utf-8") for lesson in LESSONS)
    for path in (ROOT / "tutorials" / "figures").iterdir():
        assert f"(figures/{path.name})" in text
        assert len(ElementTree.parse(path).findtext("{*}desc").split()) >= 5
        show_figure(path.stem)
        assert path.name in capsys.readouterr().out


@each
def test_every_plot_is_described(lesson):
    plots = [cell.source for cell in cells_of(lesson) if "plt.show()" in cell.source]
    assert all(len(description_in(code).split()) >= 10 for code in plots)


@each
def test_the_course_lists_a_lesson_with_its_title_and_its_minutes(lesson):
    title = cells_of(lesson)[0].source.splitlines()[0].removeprefix("# ")
    assert title.startswith(f"{int(lesson.stem[:2])}. ")
    line = f"| [{title}](../tutorials/{lesson.stem}.ipynb) | {reading_minutes(lesson)} |"
    assert line in (ROOT / "docs" / "course.md").read_text("utf-8")


def assumed_by(number):
    opening = cells_of(LESSONS[number - 1])[0].source.split("**This lesson assumes**")[1]
    return {int(found) for found in re.findall(r"\]\((\d\d)_", opening)}


def test_a_lesson_assumes_only_earlier_ones_and_a_short_path_has_all_that_it_needs():
    for number in range(1, len(LESSONS) + 1):
        assert max(assumed_by(number), default=0) < number
    course = (ROOT / "docs" / "course.md").read_text("utf-8")
    paths = re.findall(r"^\| to [\w-]+ \| ([\d, ]+) \| (\d+) \|", course, re.MULTILINE)
    assert len(paths) == 2
    for listed, hours in paths:
        path = set(map(int, listed.split(",")))
        assert all(assumed_by(number) <= path for number in path)
        assert round(sum(reading_minutes(LESSONS[n - 1]) for n in path) / 60) == int(hours)


def test_an_earlier_lesson_gives_its_functions_and_runs_no_experiment(capsys):
    lesson = load_lesson("one_split_one_tree")
    assert callable(lesson.grow_tree) and lesson.COUNT == 2
    assert not hasattr(lesson, "late") and capsys.readouterr().out == ""
    with pytest.raises(ValueError, match="no lesson 'missing'"):
        load_lesson("missing")
