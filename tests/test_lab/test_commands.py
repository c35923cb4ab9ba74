import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, roc_auc_score

from distill import CatNNClassifier
from tests.helpers import ROOT, run_python, shop
from tinygbm_lab.commands.options import MODEL_NAMES
from tinygbm_lab.files import tables
from tinygbm_lab.models import MODELS, load_model
from tinygbm_lab.ratings import make_ratings

X, y = shop(1000)
ROWS = X.assign(sold=np.where(y > 0, "=yes", "no"))
NETWORK = (
    "train t.csv --target sold --model deepfm -o m "
    "--set epochs=4 --set learning_rate=0.02 --set id_prior=3"
)


@pytest.fixture(autouse=True)
def files(tinygbm):
    ROWS[:700].to_csv("t.csv", index=False)
    ROWS[700:].assign(note="@SUM(1)", id=np.arange(300) - 5).to_csv("new.csv", index=False)


def test_train_says_what_it_decided_and_warns_of_suspects(tinygbm):
    ROWS.assign(row=np.arange(1000), margin=y).to_csv("t.csv", index=False)
    code, out, err = tinygbm(
        "train t.csv --target sold --set teacher__n_estimators=10 --set epochs=2 -o m"
    )
    assert (
        code == 0
        and "AUC" in out
        and "a constant" in out
        and type(load_model("m")).__name__ == "DeepGBMClassifier"
    )
    assert (
        "classification" in err
        and "Numbers: size, price, row, margin" in err
        and "city (6 values)" in err
    )
    warned = [line.split("'")[1] for line in err.splitlines() if line.startswith("Warning")]
    assert warned == ["row", "margin"] and "row id" in err and "gives the target away" in err


def test_predict_keeps_the_order_and_writes_text_as_text(tinygbm):
    tinygbm(NETWORK)
    found = tinygbm("predict m new.csv --keep id,note").table
    assert list(found) == ["id", "note", "prediction", "probability_=yes", "probability_no"]
    assert found["id"].tolist() == list(range(-5, 295)) and set(found["note"]) == {"'@SUM(1)"}
    assert set(found["prediction"]) == {"'=yes", "no"}
    assert_allclose(found.iloc[:, 3:], load_model("m").predict_proba(X[700:]), atol=1e-6)


def test_no_output_replaces_a_table_or_belies_its_name(tinygbm):
    tinygbm(NETWORK)
    before = Path("new.csv").read_bytes()
    assert "name of a table" in tinygbm(NETWORK.replace("-o m", "-o new.csv")).err
    assert "name of a table" in tinygbm("update m t.csv -o new.csv").err
    assert "plain CSV" in tinygbm("predict m new.csv -o out.xlsx").err
    with open("new.csv", "rb") as rows:
        command = [sys.executable, "-m", "tinygbm_lab", "predict", "m", "-", "-o", "new.csv"]
        done = subprocess.run(command, stdin=rows, capture_output=True, text=True)
    assert "one of the inputs" in done.stderr and Path("new.csv").read_bytes() == before


def test_a_forgotten_join_and_a_model_with_no_trees_get_advice(tinygbm):
    ROWS[["city"]].drop_duplicates().assign(zone="north").to_csv("side.csv", index=False)
    assert (
        tinygbm(
            "train t.csv --target sold --join side.csv:city --model cat_e --set epochs=1 -o m"
        ).code
        == 0
    )
    assert "trained with --join" in tinygbm("predict m new.csv").err
    assert "no trees to count" in tinygbm("explain m").err


def test_predict_works_in_a_pipe(tinygbm):
    tinygbm(NETWORK)
    command = [sys.executable, "-m", "tinygbm_lab", "predict", Path("m").resolve(), "-"]
    done = subprocess.run(
        command, input=Path("new.csv").read_bytes(), capture_output=True, cwd=ROOT
    )
    assert (
        done.stdout.decode().splitlines() == tinygbm("predict m new.csv").out.splitlines()
        and done.stderr.count(b"\n") == done.stderr.count(b"an apostrophe goes first") == 1
    )


def test_evaluate_agrees_with_scikit_learn(tinygbm):
    tinygbm(NETWORK)
    found, p = (
        json.loads(tinygbm("evaluate m new.csv --json").out),
        load_model("m").predict_proba(X[700:])[:, 1],
    )
    truth = y[700:] <= 0
    assert_allclose(found["AUC"]["model"], roc_auc_score(truth, p))
    assert_allclose(
        list(found["log loss"].values()),
        [log_loss(truth, p), log_loss(truth, 0 * p + truth.mean())],
    )
    assert [band["rows"] for band in found["reliability"]] == pytest.approx([30] * 10, abs=3)
    assert found["reliability"][0]["observed"] < 0.2 < 0.8 < found["reliability"][-1]["observed"]
    assert "chance of 'no'" in tinygbm("evaluate m new.csv").out


def test_update_reports_first_and_then_is_partial_fit(tinygbm):
    tinygbm(NETWORK)
    model, before = load_model("m"), json.loads(tinygbm("evaluate m new.csv --json").out)
    assert (
        f"before learning them: AUC {before['AUC']['model']:.4g}" in tinygbm("update m new.csv").out
    )
    assert_allclose(
        load_model("m").predict_proba(X),
        model.partial_fit(X[700:], ROWS["sold"][700:]).predict_proba(X),
    )


@pytest.mark.parametrize(
    ("accident", "code"), [(KeyboardInterrupt, 130), (OSError("No space left on device"), 1)]
)
def test_an_update_that_is_cut_short_leaves_the_old_model(tinygbm, monkeypatch, accident, code):
    def cut_short(*_):
        raise accident

    tinygbm(NETWORK)
    before = Path("m").read_bytes()
    monkeypatch.setattr("os.fsync", cut_short)
    assert tinygbm("update m new.csv").code == code and Path("m").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["m", "new.csv", "t.csv"]


def test_a_sample_is_fitted_and_every_other_row_is_streamed_once(tinygbm, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_CELLS", 500)
    ROWS.assign(sold=[*ROWS["sold"][:-1], "rare"]).to_csv("t.csv", index=False)
    assert "Streamed 1,000 of 1,000" in tinygbm(NETWORK, "--sample", 200).err
    model = load_model("m")
    assert (
        len(model.classes_) == 3 and model.models_[0].columns.counts[:6].sum() == 1000
    )  # the six cities


def test_time_sorts_the_rows_and_weights_count(tinygbm):
    days = pd.date_range("2020-01-01", periods=1000)
    X.assign(y=y, day=days, w=np.arange(1000) % 2)[::-1].to_csv("t.csv", index=False)
    assert (
        tinygbm("train t.csv --target y --time day --drop day --weight w --model gbdt -o m").code
        == 0
    )
    model = load_model("m")
    assert_allclose(
        model.predict(X),
        model.unfitted_copy().fit(X, y, np.arange(1000) % 2).predict(X),
        atol=1e-6,
    )
    assert model.validation == "tail"


@pytest.mark.parametrize(
    ("model", "more", "words"),
    [
        ("gbdt", "", "gain"),
        ("gbdt", "new.csv", "SHAP"),
        ("gbcent", "new.csv", "term"),
        ("deepfm", "new.csv", "log loss"),
        ("deepgbm --set epochs=2", "", "typical rows"),
    ],
)
def test_explain_finds_what_matters(tinygbm, model, more, words):
    for name in ("t.csv", "new.csv"):
        Path(name).write_text(Path(name).read_text("utf-8").replace("city", "$_$<b>"), "utf-8")
    tinygbm(f"train t.csv --target sold --model {model} -o m")
    code, out, _ = tinygbm(f"explain m {more} -o why.svg")
    lines = out.splitlines()
    assert code == 0 and words in lines[0] and out.index("$_$<b>") < out.index("shelf")
    assert "<b>" not in Path("why.svg").read_text("utf-8")
    if model in ("gbdt", "gbcent"):
        tree = "0" if model == "gbdt" else "=".join(load_model("m").category_trees().iloc[1, :2])
        assert (
            "rows)" in tinygbm("explain m --tree", tree).out
            and Path("tinygbm_explain.png").exists()
        )


@pytest.mark.parametrize("task", ["--target rating", "--task clicks --drop rating"])
def test_two_commands_give_each_users_best_unseen_films(tinygbm, task):
    rows, stars, _, films = make_ratings(1000, 20, 100)
    number = {"userId": rows["user"].str[5:], "movieId": rows["item"].str[5:]}
    ratings = pd.DataFrame({**number, "rating": stars.round(), "timestamp": rows.index}).astype(int)
    ratings.to_csv("ratings.csv", index=False)
    pd.DataFrame(
        {"movieId": films.index, "title": films["item"], "genres": films["genres"]}
    ).to_csv("movies.csv", index=False)
    sides = "--user userId --item movieId,genres --multi-valued genres"
    assert (
        tinygbm(
            f"train ratings.csv --join movies.csv:movieId {task} {sides} --set epochs=3 -o m"
        ).code
        == 0
    )
    best = tinygbm("recommend m ratings.csv movies.csv --seen ratings.csv --keep title").table
    assert list(best) == ["user", "item", "rank", "score", "title"] and len(best) == 200
    assert (best["title"] == "film " + best["item"].astype(str)).all()
    assert best.merge(ratings, left_on=["user", "item"], right_on=["userId", "movieId"]).empty
    assert tinygbm("update m ratings.csv --join movies.csv:movieId").code == 0


def test_compare_runs_both_experiments(tinygbm):
    X.assign(y=y, day=np.arange(1000) // 10).to_csv("t.csv", index=False)
    sizes = "--seeds 2 --periods 3 --sample 600"
    code, out, _ = tinygbm(f"compare t.csv --target y --time day --models gbdt,gbcent {sizes}")
    assert code == 0
    assert "480 rows train" in out
    assert out.count("±") == 2
    assert "gbcent, updated" in out
    assert Path("tinygbm_epochs.png").exists() and Path("tinygbm_online.png").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train nowhere.csv --target sold -o m", "no file nowhere.csv"),
        ("train t.csv --target bought -o m", "no column 'bought'"),
        ("train t.csv -o m", "--target"),
        ("train t.csv --target sold -o t.csv", "one of the inputs"),
        ("train t.csv --target sold -o m --model forest", "no model 'forest'"),
        ("train t.csv --target sold -o m --set epochs=many", "epochs must be"),
        ("train t.csv --target sold -o m --set depth=3", "no parameter 'depth'"),
        ("train t.csv --target sold -o m --time city", "for --time, 'city' must hold"),
        ("train t.csv --target sold -o m --task regression", "must hold numbers"),
        ("train t.csv --target sold -o m --join new.csv:city", "twice"),
        ("train t.csv --target sold -o m --encoding klingon", "klingon"),
        ("train prices.csv --target price --task classification -o m", "limit is 1,000"),
        ("train t.csv --target sold", "-o"),
        ("predict t.csv t.csv", "not a tinygbm model"),
        ("evaluate python.tgbm t.csv", "--target"),
        ("evaluate python.tgbm t.csv --target city", "the model knows"),
        ("explain python.tgbm", "give a FILE"),
        ("recommend python.tgbm t.csv t.csv", "no recommender"),
    ],
)
def test_a_mistake_gives_a_line_that_names_it(tinygbm, words, cause):
    pd.DataFrame({"x": 1, "price": np.arange(50_000) / 4}).to_csv("prices.csv", index=False)
    CatNNClassifier(epochs=1).fit(X[:100], ROWS["sold"][:100]).save("python.tgbm")
    code, out, err = tinygbm(words)
    assert code in (1, 2) and out == "" and cause in err.splitlines()[-1] and not Path("m").exists()


def test_help_has_examples_and_every_model_and_loads_nothing_heavy(tinygbm):
    commands = "demo train predict update evaluate explain recommend compare course".split()  # noqa: SIM905
    assert all(f"example: tinygbm {name}" in tinygbm(name, "--help").out for name in commands)
    assert set(MODEL_NAMES.split(", ")) == set(MODELS)
    code = "import sys, tinygbm_lab.cli; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert run_python(code).strip() == "set()"


def test_a_quantile_is_judged_as_a_quantile(tinygbm):
    X.assign(y=y).to_csv("y.csv", index=False)
    settings = ["loss=quantile", "alpha=0.9", "n_estimators=60", 'monotone_constraints={"size": 1}']
    trained = tinygbm("train y.csv --target y --model gbdt -o m", *(f"--set={s}" for s in settings))
    assert "pinball loss" in trained.out and "RMSE" not in trained.out

    report = json.loads(tinygbm("evaluate m y.csv --json").out)
    predicted = tinygbm("predict m y.csv").table["prediction"]
    expected = np.maximum(0.9 * (y - predicted), 0.1 * (predicted - y)).mean()
    assert_allclose(report["pinball loss"]["model"], expected, rtol=1e-4)
    assert_allclose(report["share at or below"]["constant"], 0.9)
    assert "the target's 0.9 quantile" in tinygbm("evaluate m y.csv").out
