import io
import json
import re
import shutil
import subprocess
import sys
import textwrap
import time
import zipfile
from importlib.metadata import PathDistribution, distribution

import pytest

from tests.helpers import ROOT, run_python
from tests.test_course.answers import BODIES, SOLUTIONS, reference, solve
from tests.test_course.helpers import course, csv_rows, results, wheel_in
from tinygbm_lab.course import PACKAGES, bundle, process, write_files
from tinygbm_lab.course.manifest import load_course
from tinygbm_lab.course.run import run_task
from tinygbm_lab.course.source import blanked
from tinygbm_lab.course.version import this_version

COURSE = load_course()
TASKS = {task.name: task for task in COURSE.tasks}


def with_body(name, body):
    """The text of a task's file, with this body for the task's function."""
    task = TASKS[name]
    text = blanked(task.original.read_text("utf-8"), task.function, name)
    [blank] = [line for line in text.split("\n") if "your turn" in line]
    indentation = blank[: blank.index("raise")]
    return text.replace(blank, textwrap.indent(body, indentation))


def result_of(name, body, seconds=120):
    answer = with_body(name, body).encode()
    return run_task(COURSE, TASKS[name], answer, seed=0, seconds=seconds)


def test_a_blank_handout_scores_zero(tmp_path):
    assert course("handout", tmp_path / "h") == 0
    assert course("grade", tmp_path / "h", "--json", tmp_path / "r.json") == 0
    assert json.loads((tmp_path / "h" / "handout.json").read_bytes())["version"] == this_version()
    found = results(tmp_path / "r.json")
    assert found["layer_norm"]["extra_data"] == {"parts": {"forward": 0, "backward": 0}}
    assert found.keys() == TASKS.keys()
    for name, test in found.items():
        assert test["score"] == 0
        assert test["max_score"] == TASKS[name].points
        assert test["output"].startswith("Not done yet")


def test_a_handout_holds_no_answer(tmp_path):
    course("handout", tmp_path)
    contents = [path.read_bytes() for path in tmp_path.rglob("*.*")]
    with zipfile.ZipFile(wheel_in(tmp_path)) as wheel:
        contents += [wheel.read(name) for name in wheel.namelist()]
    everything = b"".join(contents)

    given_away = []
    for bodies in BODIES.values():
        for body in bodies:
            last_line = body.strip().splitlines()[-1].strip()
            if len(last_line) > 20 and last_line.encode() in everything:
                given_away.append(last_line)
    for path in [*SOLUTIONS.glob("[a-z]*.py"), *(ROOT / "teaching").glob("*.md")]:
        lines = [line.strip() for line in path.read_text("utf-8").splitlines()]
        long_lines = [line for line in lines if len(line) > 40 and not line.startswith("def ")]
        if sum(line.encode() in everything for line in long_lines) > len(long_lines) / 4:
            given_away.append(path.name)
    assert given_away == []


def test_a_handout_never_overwrites_work(tmp_path, capsys):
    course("handout", tmp_path, "--assignment", 1)
    assert "your turn" not in (tmp_path / "nn" / "dense.py").read_text("utf-8")
    edited = tmp_path / "tinygbm" / "split.py"
    edited.write_text("my work", "utf-8")
    deleted = tmp_path / "tinygbm" / "bin.py"
    deleted.unlink()

    assert course("handout", tmp_path, "--assignment", 1) == 0
    assert deleted.exists()
    assert course("handout", tmp_path, "--assignment", 2) == 1
    assert "new folder" in capsys.readouterr().err
    assert edited.read_text("utf-8") == "my work"


@pytest.mark.parametrize(
    ("body", "phrases"),
    [
        (
            "return g / (h + reg_lambda + 1e-9)",
            ["smallest failing input", "g=1, h=0, reg_lambda=0", "Hint on the method"],
        ),
        (
            "w = g\nreturn w.nonsense",
            ["Numba cannot compile", "return w.nonsense", "split.py, line"],
        ),
        ("sums = np.zeros(2)\nreturn sums[2]", ["IndexError", "return sums[2]"]),
        ("return (g", ["Python cannot read the file", "return (g"]),
        ("import sklearn\nreturn 0.0", ["imports sklearn"]),
        (
            "from tinygbm import split\nreturn split.leaf_weight(g, h, reg_lambda)",
            ["the very module"],
        ),
        ("import importlib\nreturn 0.0", ["imports importlib"]),
    ],
)
def test_a_failure_says_why(body, phrases):
    advice = result_of("leaf_weight", body).advice()
    for phrase in phrases:
        assert phrase in advice


@pytest.mark.parametrize(
    ("body", "phrase", "seconds"),
    [
        ("while True:\n    pass", "did not finish in 3 seconds of processor time", 3),
        ("while True:\n    print('on and on' * 100)", "printed over", 120),
        ("kept = []\nwhile True:\n    kept.append(np.ones(10**6))", "MB of memory", 120),
        ("np._core._internal.ctypes.pythonapi.Py_FatalError(b'on purpose')", "crashed Python", 120),
        ("raise SystemExit(0)", "SystemExit", 120),
    ],
)
def test_an_answer_that_runs_wild_fails_with_the_reason(body, phrase, seconds):
    assert phrase in result_of("relu_backward", body, seconds).advice()


def test_time_spent_waiting_for_a_processor_does_not_count(tmp_path):
    """To the clock, sleeping is the same as a machine that is busy with other work."""
    with process.Process(tmp_path, seconds=1.5, megabytes=100) as running:
        assert running.ask(time.sleep, 2.5) is None


def test_code_that_waits_for_ever_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "WAITING_SECONDS", 1.0)
    with (
        process.Process(tmp_path, seconds=60, megabytes=100) as running,
        pytest.raises(process.Stopped, match="did nothing"),
    ):
        running.ask(time.sleep, 600)


def layer_norm_with(backward):
    task = TASKS["layer_norm"]
    text = reference(task).replace("x_hat, deviation = cache", backward)
    return run_task(COURSE, task, text.encode(), seed=0, seconds=10)


def test_a_half_finished_task_gets_points_and_feedback_for_the_finished_half():
    result = layer_norm_with("raise NotImplementedError")
    assert result.part_scores == {"forward": 1, "backward": 0}
    assert result.report().startswith("part  layer_norm")
    assert "pass  forward 1/1" in result.report()
    assert "Not done yet: this needs `backward`" in result.report()


def test_a_part_that_never_ends_leaves_the_earlier_parts_their_points():
    result = layer_norm_with("while True: pass")
    assert result.part_scores == {"forward": 1, "backward": 0}
    assert "did not finish" in result.advice()


def test_a_property_test_must_use_hypothesis():
    task = TASKS["stream_properties"]
    body = "assert predict_stream([[1.0], [2.0]], 0) == [0, 1]"
    text = task.original.read_text("utf-8").replace("raise NotImplementedError", body)
    result = run_task(COURSE, task, text.encode(), seed=0, seconds=60)
    assert result.score == 0
    assert "inside a test that has @given" in result.advice()


@pytest.mark.parametrize(
    ("marker", "phrase"),
    [
        ({"assignments": [6], "version": "0.0.9+abc"}, "from version '0.0.9+abc'"),
        ({"assignments": [6]}, "from an older version"),
    ],
)
def test_a_handout_of_another_version_is_named(marker, phrase, tmp_path, monkeypatch, capsys):
    work = tmp_path / "class" / "ann"
    write_files(work, {"handout.json": json.dumps(marker).encode()})
    course("grade", work, "--json", tmp_path / "r.json")
    course("grade", work.parent, "--csv", tmp_path / "g.csv")
    assert phrase in json.loads((tmp_path / "r.json").read_text("utf-8"))["output"]
    assert phrase in csv_rows(tmp_path / "g.csv")[0]["note"]
    assert phrase in (tmp_path / "g_feedback" / "ann.txt").read_text("utf-8")

    capsys.readouterr()
    monkeypatch.chdir(work)
    course("check")
    assert phrase in capsys.readouterr().out


def scores_printed_by_the_builds(handout, *in_our_version):
    command = [sys.executable, "builds/run.py", *in_our_version]
    done = subprocess.run(command, cwd=handout, capture_output=True, encoding="utf-8", check=True)
    lines = re.findall(r"^  (\d\S+)  (.+)$", done.stdout, re.MULTILINE)
    return {name: float(loss) for loss, name in lines}


def test_the_builds_run_on_each_other_and_on_ours(tmp_path):
    course("handout", tmp_path)
    assert "DeepGBM" not in scores_printed_by_the_builds(tmp_path)
    solve(tmp_path)
    own = scores_printed_by_the_builds(tmp_path)
    on_ours = scores_printed_by_the_builds(tmp_path, "tree", "booster", "training", "fm")
    assert own != on_ours
    for loss in (own, on_ours):
        assert loss["DeepGBM, updated online"] < loss["DeepGBM"] < loss["an FM on the categories"]
        assert loss["GB-CENT"] < loss["an FM on the categories"]


@pytest.mark.parametrize(
    ("name", "body"), [("softmax", "p = softmax(raw)"), ("embedding_loss", "return 0.0")]
)
def test_a_forgotten_return_is_named(name, body):
    assert "Is a return missing" in result_of(name, body).advice()


def test_training_with_tasks_left_names_them(tmp_path):
    course("handout", tmp_path, "--assignment", 2)
    command = [sys.executable, "train.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    message = done.stderr.strip()
    assert message.endswith("Still blank: logistic, softmax, other_folds, earlier_rows.")


@pytest.fixture
def classroom(tmp_path):
    """Three submissions of assignment 6: a blank folder, a torn zip, and a zip with faults."""
    room = tmp_path / "class"
    course("handout", room / "=blank", "--assignment", 6)
    (room / "torn.zip").write_bytes(b"PK")

    work = shutil.copytree(room / "=blank", tmp_path / "deeper" / "work")
    for task in COURSE.of([6]):
        (work / task.file).write_text(reference(task), "utf-8-sig", newline="\r\n")
    broken = with_body("factor_forward", "return (oops")
    (work / TASKS["factor_forward"].file).write_text(broken, "utf-8")
    half = reference(TASKS["pair_loss"]).replace("return -signs *", "return signs *")
    (work / TASKS["pair_loss"].file).write_text(half, "utf-8")
    (work / "tests" / "test_6_gbcent.py").write_text("def test_factor_forward(): pass", "utf-8")
    shutil.make_archive(room / "zoë", "zip", tmp_path / "deeper")
    return room


def test_a_class_needs_a_csv(classroom, capsys):
    assert course("grade", classroom) == 1
    assert "--csv" in capsys.readouterr().err


def test_a_class_is_graded_and_one_broken_task_spoils_no_other(classroom, tmp_path):
    grades = tmp_path / "grades.csv"
    assert course("grade", classroom, "--csv", grades, "--seed", 7) == 0
    blank, torn, zoe = csv_rows(grades)
    task_names = [task.name for task in COURSE.of([6])]
    first_columns = ["student", *task_names, "total", "out_of", "seed"]
    assert list(zoe)[: len(first_columns)] == first_columns

    def start_of(row):
        return " ".join(row[column] for column in first_columns)

    assert start_of(blank) == "'=blank 0 0 0 0 0 0 0 0 50 7"
    assert start_of(torn) == "torn 0 0 0 0 0 0 0 0 50 7"
    assert start_of(zoe) == "zoë 0 1 1 1 2 10 32 47 50 7"
    assert (zoe["pair_loss.value"], zoe["pair_loss.gradient"], zoe["note"]) == ("2", "0", "")

    feedback = tmp_path / "grades_feedback"
    assert "cannot be read" in (feedback / "torn.txt").read_text("utf-8")
    assert "return (oops" in (feedback / "zoë.txt").read_text("utf-8")


OWN_MANIFEST = b"""
[assignment 7]
title = Mine

[task double]
assignment = 7
points = 1.5
file = exercises/double.py
tests = test_mine.py
hint = Twice.
"""
OWN_OUTLINE = b"""
def double(x):
    raise NotImplementedError
"""
OWN_TESTS = b"""
def test_double():
    from exercises.double import double
    assert double(2) == 4
"""


@pytest.fixture
def own_manifest(tmp_path):
    files = {
        "mine.ini": OWN_MANIFEST,
        "exercises/double.py": OWN_OUTLINE,
        "test_mine.py": OWN_TESTS,
    }
    write_files(tmp_path / "own", files)
    return tmp_path / "own" / "mine.ini"


def test_an_instructors_task_works_from_the_wheel_and_the_colab_notebook(own_manifest, tmp_path):
    handout = tmp_path / "h"
    course("handout", handout, "--assignment", 7, "--manifest", own_manifest)
    (handout / "exercises" / "double.py").write_text("def double(x):\n    return 2 * x\n", "utf-8")
    site = tmp_path / "site"
    shutil.unpack_archive(wheel_in(handout), site, "zip")

    cells = json.loads((handout / "colab.ipynb").read_text("utf-8"))["cells"]
    code = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    set_up, check, _train, hand_in = code
    set_up, _pip_install = set_up.rsplit("\n", 1)
    printed = run_python("\n".join([set_up, check, hand_in]), handout, PYTHONPATH=str(site))

    assert f"Checking your files in {handout.resolve()}" in printed
    assert "1 of 1 tasks pass: 1.5 of 1.5" in printed
    with zipfile.ZipFile(handout / "submission.zip") as submission:
        assert submission.namelist() == ["handout.json", "exercises/double.py"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("points = 1.5\n", "", "lacks 'points'"),
        ("= 7\n", "= 8\n", "[assignment 8]"),
        ("task double", "task triple", "test_triple"),
        ("hint =", "parts = one 1, two 1\nhint =", "add up to 2 points"),
        ("hint =", "parts = one 1.5\nhint =", "no function test_double__one"),
        ("hint =", "parts = one\nhint =", "a part is a name"),
    ],
)
def test_a_faulty_manifest_is_named(own_manifest, old, new, cause, tmp_path, capsys):
    faulty = own_manifest.read_text("utf-8").replace(old, new)
    own_manifest.write_text(faulty, "utf-8")
    assert course("handout", tmp_path / "h", "--manifest", own_manifest) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("number", COURSE.assignments)
def test_the_autograder_has_gradescopes_layout_and_fits_its_time(number, tmp_path, capsys):
    assert course("autograder", "--assignment", number, "-o", tmp_path / "a.zip") == 0
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        for name in ("setup.sh", "run_autograder"):
            assert archive.read(name).startswith(b"#!")
            permissions = archive.getinfo(name).external_attr >> 16
            assert permissions & 0o111
        words = archive.read("run_autograder").decode().split()
        setup = archive.read("setup.sh").decode()
    assert f"numba=={distribution('numba').version}" in setup
    assert f"--python 3.{sys.version_info.minor} " in setup
    assert "/autograder/results/results.json" in words
    time_limit = float(words[words.index("--time-limit") + 1])
    n_shares = sum(task.time_shares for task in COURSE.of([number]))
    assert time_limit * n_shares / 0.5 < 600  # on half a processor
    assert "raise" not in capsys.readouterr().out


def test_an_autograder_for_many_assignments_asks_for_more_time(tmp_path, capsys):
    course("autograder", "--assignment", 1, "--assignment", 2, "-o", tmp_path / "a.zip")
    assert "raise Gradescope's timeout" in capsys.readouterr().out


def test_results_are_written_before_each_task(tmp_path, monkeypatch):
    seen = []

    def stopped(course, task, *_):
        seen.append(results(tmp_path / "r.json"))
        raise KeyboardInterrupt

    monkeypatch.setattr("tinygbm_lab.course.grade.run_task", stopped)
    assert course("grade", tmp_path, "--assignment", 6, "--json", tmp_path / "r.json") == 130
    assert [test["score"] for test in seen[0].values()] == [0] * len(COURSE.of([6]))


def test_the_bundled_wheel_has_the_packages_and_the_installed_metadata():
    installed = distribution("tinygbm")
    bundled = bundle.wheel()
    version = bundled.name.split("-")[1]
    assert version.startswith(f"{installed.version}+")
    info = f"tinygbm-{version}.dist-info"
    with zipfile.ZipFile(io.BytesIO(bundled.content)) as wheel:
        names = wheel.namelist()
        packed = PathDistribution(zipfile.Path(wheel, f"{info}/"))
        assert packed.version == version
        assert packed.metadata["Requires-Python"] == installed.metadata["Requires-Python"]
        assert any(need.startswith("numba") for need in packed.requires)
        assert packed.entry_points["tinygbm"].value == "tinygbm_lab.cli:main"

    assert {name.split("/")[0] for name in names} == {*PACKAGES, "tinygbm_lab", info}
    assert "tinygbm_lab/course/manifest.ini" in names
    assert "tinygbm_lab/tutorials/05_boosting.ipynb" in names
    assert f"{info}/direct_url.json" not in names  # it holds a path on the instructor's machine


def test_a_checkouts_egg_info_does_not_get_into_the_wheel(tmp_path, monkeypatch):
    usual = bundle.wheel()
    write_files(tmp_path, {"tinygbm.egg-info/PKG-INFO": b"Name: tinygbm\nVersion: 0.0.1\n"})
    monkeypatch.syspath_prepend(tmp_path)
    assert bundle.wheel() == usual


def test_the_bundled_wheel_packs_itself_again(tmp_path):
    course("handout", tmp_path / "first", "--assignment", 1)
    site = tmp_path / "site"
    shutil.unpack_archive(wheel_in(tmp_path / "first"), site, "zip")
    run_python("from tinygbm_lab.cli import main; main(['course', 'handout', '../second'])", site)
    assert wheel_in(tmp_path / "second").read_bytes() == wheel_in(tmp_path / "first").read_bytes()


def test_a_file_that_hides_nn_is_named(tmp_path):
    (tmp_path / "nn.py").touch()
    code = f"import sys; sys.path.append({str(ROOT)!r}); import distill"
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "nn.py hides" in done.stderr.splitlines()[-1]
