"""A grade depends on the answer alone, and its message points at the real slip."""

import ast
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import run_python
from tests.test_course.answers import reference
from tests.test_course.helpers import course
from tinygbm_lab.course import bundle, portable
from tinygbm_lab.course.manifest import load_course
from tinygbm_lab.course.results import HINT, Result
from tinygbm_lab.course.run import run_task
from tinygbm_lab.course.testing import expect

COURSE = load_course()
TASKS = {task.name: task for task in COURSE.tasks}


def test_a_seed_can_add_a_remark_but_changes_no_points(tmp_path):
    """The test here fails on half of the seeds, but not on the one that marks."""
    tests = tmp_path / "test_luck.py"
    tests.write_text("import random\ndef test_tweedie():\n    assert random.random() > 0.5, 'Oh.'")
    task = replace(TASKS["tweedie"], tests=tests)
    answer = reference(task).encode()
    marked, unlucky = (run_task(COURSE, task, answer, seed, 60) for seed in (0, 1))
    assert marked.score == unlucky.score == task.points
    assert marked.advice() == ""
    assert "costs no points" in unlucky.advice() and "Oh." in unlucky.advice()


def test_a_slip_with_no_labels_costs_one_part_and_blames_no_other():
    task = TASKS["student"]
    answer = reference(task).replace("max(has_label.sum(), 1)", "has_label.sum()")
    result = run_task(COURSE, task, answer.encode(), seed=0, seconds=120)
    assert [part for part, score in result.part_scores.items() if not score] == ["label_gradients"]
    assert "With no label" in result.advice() and "0 / 0" in result.advice()


@given(st.lists(st.floats(allow_infinity=False), min_size=1))
def test_no_value_is_told_that_it_should_be_itself(values):
    expect("It", values, values)
    with pytest.raises(AssertionError):
        expect("It", [*values, np.nan], [*values, 1.0])


@pytest.mark.parametrize(
    ("found", "slip"),
    [
        ([-1.0, -3.0], "the sign is flipped"),
        ([0.5, 1.5], "0.5 times"),
        ([2.0, 4.0], "off by the same 1"),
        ([np.nan, 3.0], "0 / 0"),
        ([7.0, 7.0], "a usual one"),
        ([1.0, 4.0], None),
    ],
)
def test_a_slip_that_the_values_show_takes_the_place_of_the_hint(found, slip):
    with pytest.raises(AssertionError) as failure:
        expect("It", found, [1.0, 3.0], {"a usual one": [7, 7]})
    advice = Result(TASKS["tweedie"], [str(failure.value)]).advice()
    assert (HINT in advice) == (slip is None)
    assert (slip or HINT) in advice


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ('f"{d["g"]}"', "1"),
        ("f'{d['g']:>3} \\''", "  1 '"),
        ('f"<{f"{d["g"]}"}>"', "<1>"),
        ('f"{"\\n".join("ab")}"', "a\nb"),
        ('f"{d["g"] +  # one more\n 1}"', "2"),
        ("f\"{d['g']} {{}}\" 'and \"so\"'", '1 {}and "so"'),
    ],
)
def test_the_f_strings_of_any_python_are_read(code, value):
    tree = portable.parse(f"d = {{'g': 1}}\nvalue = {code}\nend = 0", "answer.py")
    names = {}
    exec(compile(tree, "answer.py", "exec"), names)
    assert names["value"] == value
    assert tree.body[-1].lineno == 3 + code.count("\n")


def test_older_f_strings_keep_their_meaning():
    for name, content in bundle.package_files("tinygbm_lab/course").items():
        if name.endswith(".py"):
            text = content.decode()
            assert ast.dump(portable.parse(text, name)) == ast.dump(ast.parse(text))


@pytest.mark.parametrize(
    "code",
    [
        "type Pair = tuple[int, int]",
        "try: pass\nexcept* ValueError: pass",
        "from itertools import batched",
        "import math as m\nm.cbrt(8)",
        "from math import *\nexp2(1)",
        "np.ones((1, 1))[*(0, 0)]",
    ],
)
def test_what_only_a_newer_python_has_is_refused_by_all(code):
    task = TASKS["tweedie"]
    result = run_task(COURSE, task, f"{reference(task)}\n{code}\n".encode(), seed=0, seconds=60)
    assert result.score == 0
    assert "Python 3.10" in result.advice()


def test_a_wheel_with_other_contents_has_another_version():
    assert bundle.version_of({"a.py": b"1"}) != bundle.version_of({"a.py": b"2"})
    assert bundle.version_of({"a.py": b"1\r\n"}) == bundle.version_of({"a.py": b"1\n"})


def test_a_lesson_runs_from_a_handouts_root_on_the_whole_library(tmp_path):
    course("handout", tmp_path, "--assignment", 1)
    [lesson] = (tmp_path / "lessons").glob("02_*.py")
    imports = lesson.read_text("utf-8").split("\n# %% [markdown]\n# ## ")[0]
    code = f"{imports}\nfrom tinygbm.split import leaf_weight\nprint(leaf_weight(2.0, 1.0, 1.0))"
    (tmp_path / "copied.py").write_text(code, "utf-8")
    assert run_python("import copied", tmp_path).split() == ["-1.0"]
    assert "use_whole_library()" in lesson.with_suffix(".ipynb").read_text("utf-8")
