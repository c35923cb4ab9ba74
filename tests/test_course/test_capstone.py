import json
import os
import re
import shutil
import zipfile

import numpy as np
import pytest

from tests.test_course.helpers import course, csv_rows, results
from tinygbm.tabular import log_loss
from tinygbm_lab.course import write_files
from tinygbm_lab.course.capstone import HANDOUT, baselines, stream
from tinygbm_lab.course.capstone.play import play

CONSTANT = (HANDOUT / "baselines" / "constant.py").read_text("utf-8")
PREDICT = "return np.full(len(X), self.share)"
FOLLOWS_THE_DAYS = CONSTANT.replace("pass", "self.share += 0.1 * (y.mean() - self.share)")


@pytest.fixture(scope="module")
def practice():
    return stream.practice()


@pytest.fixture(scope="module")
def short(practice):
    """A stream with a tenth of the history, and the flights of about six days."""
    (X, y), (later_X, later_y) = practice.history, practice.later
    history = stream.Batch(X[::10], y[::10])
    return stream.Stream("six days", history, stream.Batch(later_X[:1000], later_y[:1000]))


def outcome_of(source, short, seconds=120, **other_files):
    files = {"capstone.py": source, **other_files}
    return play({name: text.encode() for name, text in files.items()}, short, seconds)


def test_the_practice_never_shows_the_final_months(practice):
    final = stream.final(seed=1)
    first_of_may, first_of_september = 120, 243
    assert practice.history.X["day"].max() < first_of_may == practice.later.X["day"].min()
    assert practice.later.X["day"].max() < first_of_september == final.later.X["day"].min()
    assert final.history.X["day"].max() < first_of_september
    assert len(practice.history.y) == len(final.history.y)
    assert len(practice.later.y) == len(final.later.y)
    assert [X["day"].unique().tolist() for X, _ in final.days()] == [[d] for d in range(243, 365)]


def test_each_day_is_scored_before_it_is_learnt(short):
    share = short.history.y.mean()
    chances = []
    for _, y in short.days():
        chances += [share] * len(y)
        share += 0.1 * (y.mean() - share)
    wanted = log_loss(short.later.y, np.array(chances))
    outcome = outcome_of(FOLLOWS_THE_DAYS, short)
    assert outcome.log_loss == pytest.approx(wanted)
    assert "of 120 seconds" in outcome.cost


def test_a_model_may_print_and_use_its_builds(short):
    source = f"import os\nfrom builds.tree import X\nprint('hello')\nos.write(1, X)\n{CONSTANT}"
    outcome = outcome_of(source, short, **{"builds/tree.py": "X = b'{}'"})
    assert outcome.log_loss == outcome_of(CONSTANT, short).log_loss


@pytest.mark.parametrize(
    ("predict", "phrase", "seconds"),
    [
        ("return np.zeros((len(X), 2))", "on day 120: ValueError: predict gave the shape", 120),
        ("import baselines", "copy other code in", 120),
        ("return np.full(len(X), np.nan)", "gave nan for row 0", 120),
        ("return X['late']", "At capstone.py, line 14:\n    return X['late']", 120),
        ("import tinygbm_lab.data as d; d.load_flights()", "may not read the flights' files", 120),
        ("while True: pass", "did not finish in 5 seconds", 5),
        ("return [np.ones(10**6) for _ in range(200)]", "MB of memory", 120),
        ("import os; os._exit(3)", "exit code 3", 120),
    ],
)
def test_a_model_that_fails_is_told_why(predict, phrase, seconds, short):
    outcome = outcome_of(CONSTANT.replace(PREDICT, predict), short, seconds)
    assert outcome.log_loss is None
    assert phrase in outcome.problem


def test_the_memory_of_a_model_does_not_depend_on_the_scorers(short):
    held_by_the_scorer = np.ones(40_000_000)
    outcome = outcome_of(f"{CONSTANT}\nheld = np.ones(25_000_000)", short)
    megabytes = int(re.search(r"(\d+) of 400 MB", outcome.cost)[1])
    assert 200 <= megabytes < 250 < held_by_the_scorer.nbytes / 10**6


@pytest.mark.skipif(not hasattr(os, "fork"), reason="only a forked process inherits the pipes")
def test_a_process_that_a_crashed_model_leaves_behind_is_stopped(short, tmp_path):
    survived = tmp_path / "survived"
    start = f"""
import os, pathlib, time
if os.fork() == 0:
    time.sleep(60)
    pathlib.Path({str(survived)!r}).touch()
    os._exit(0)
time.sleep(2)
"""
    outcome = outcome_of(start + CONSTANT.replace(PREDICT, "os._exit(3)"), short)
    assert "exit code 3" in outcome.problem
    assert not survived.exists()


def test_a_model_that_is_sure_and_wrong_gets_a_finite_loss(short):
    outcome = outcome_of(CONSTANT.replace(PREDICT, "return [0] * len(X)"), short)
    assert outcome.log_loss == pytest.approx(-np.log(1e-6) * short.later.y.mean(), rel=1e-4)


def test_a_blank_handout_scores_zero_against_the_real_baselines(
    short, tmp_path, monkeypatch, capsys
):
    X, y = short.later
    X = X.astype({"sched_dep_time": float})
    X.loc[X["day"] == X["day"].min(), "sched_dep_time"] = np.nan  # no baseline may refuse a day
    monkeypatch.setattr(stream, "practice", lambda: short._replace(later=stream.Batch(X, y)))
    assert course("capstone", "handout", tmp_path) == 0
    assert "{wheel}" not in (tmp_path / "CAPSTONE.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    assert course("capstone", "check") == 1
    printed = capsys.readouterr()
    assert "0 of 20 points. Not done yet" in printed.out
    assert "Running the baseline online_deepgbm" in printed.err

    shutil.copy(tmp_path / "baselines" / "frozen_trees.py", tmp_path / "capstone.py")
    assert course("capstone", "check") == 0
    printed = capsys.readouterr()
    assert "FAIL  frozen_trees" in printed.out  # a tie does not beat it
    assert "Running the baseline" not in printed.err


@pytest.fixture
def classroom(short, tmp_path, monkeypatch):
    """Four submissions, and baselines that lie around the constant model's loss."""
    constant = log_loss(short.later.y, np.full(1000, short.history.y.mean()))
    losses = {"constant": constant + 0.1, "frozen_trees": constant + 0.001, "online_deepgbm": 0.1}
    monkeypatch.setattr(stream, "final", lambda seed: short)
    monkeypatch.setattr(baselines, "_log_loss_of", lambda name, _: losses[name])
    files = {
        "=sure/capstone.py": CONSTANT.replace(PREDICT, "return [1] * len(X)"),
        "ann/work/capstone.py": CONSTANT,
        "bo/capstone.py": CONSTANT,
        "torn.zip": "PK",
    }
    write_files(tmp_path / "class", {name: text.encode() for name, text in files.items()})
    return tmp_path / "class"


def test_a_class_is_ranked_among_the_baselines(classroom, tmp_path):
    assert course("capstone", "score", classroom) == 1  # it needs --csv
    assert course("capstone", "score", classroom, "--csv", tmp_path / "board.csv") == 0
    rows = csv_rows(tmp_path / "board.csv")
    assert [(row["rank"], row["student"], row["points"]) for row in rows] == [
        ("", "(baseline) online_deepgbm", ""),
        ("1", "ann", "2"),
        ("1", "bo", "2"),
        ("", "(baseline) frozen_trees", ""),
        ("", "(baseline) constant", ""),
        ("3", "'=sure", "0"),
        ("", "torn", "0"),
    ]
    assert "cannot be read" in rows[-1]["note"]


def test_gradescopes_file_has_a_leaderboard(classroom, short, tmp_path):
    assert course("capstone", "score", classroom / "ann", "--json", tmp_path / "r.json") == 0
    assert [test["score"] for test in results(tmp_path / "r.json").values()] == [2, 0, 0]
    loss = pytest.approx(outcome_of(CONSTANT, short).log_loss, abs=1e-5)
    leaderboard = json.loads((tmp_path / "r.json").read_bytes())["leaderboard"]
    assert leaderboard == [{"name": "Log loss", "value": loss, "order": "asc"}]


def test_the_autograder_gives_every_student_the_same_flights(tmp_path):
    assert course("capstone", "autograder", "--seed", 5, "-o", tmp_path / "a.zip") == 0
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        for script in ("setup.sh", "run_autograder"):
            assert (
                "--seed 5 --baselines /autograder/baselines.json" in archive.read(script).decode()
            )


def test_the_strongest_baseline_is_worth_most(short, monkeypatch):
    losses = {"constant": 0.61, "frozen_trees": 0.53, "online_deepgbm": 0.54}
    monkeypatch.setattr(baselines, "_log_loss_of", lambda name, stream: losses[name])
    points = {found.name: found.points for found in baselines.baselines_on(short, None)}
    assert points == {"constant": 2, "online_deepgbm": 6, "frozen_trees": 12}
