"""One table gives one model and one prediction, in whichever form it comes."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tinygbm import GBDTRegressor
from tinygbm_lab import plots
from tinygbm_lab.models import load_model

TRAIN = "train --target y --model gbdt --set n_estimators=8 --set n_combinations=0 -o m"
N_ROWS = 80

CSV_STYLES = [
    {},
    {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"},
    {"sep": "\t", "date_format": "%m/%d/%Y %I:%M %p", "float_format": "${:,.2f}".format},
    {"date_format": "%d-%b-%y %H:%M"},
]


def table(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "zip": rng.choice(["02134", "10001", "94110"], N_ROWS),
            "city": rng.choice(["São Paulo", "Oslo", None], N_ROWS),
            "price": np.where(
                rng.random(N_ROWS) < 0.1, np.nan, rng.integers(1, 10**6, N_ROWS) / 100
            ),
            "rooms": rng.integers(9, size=N_ROWS),
            "open": rng.random(N_ROWS) < 0.5,
            "at": pd.Timestamp("1960-01-01")
            + pd.to_timedelta(rng.integers(10**7, size=N_ROWS), "min"),
            "note": [" ".join(rng.choice(list("pqrstuvw"), 5)) for _ in range(N_ROWS)],
        }
    )
    y = X["price"].fillna(0) / 1000 + X["at"].dt.year / 4 + X["rooms"] + 3 * X["open"]
    y += 4 * (X["zip"] == "02134") + 5 * X["city"].isna() + 3 * X["note"].str.contains("p")
    return X.assign(y=y.round(2))


def write(rows, stem, form):
    if isinstance(form, dict):
        rows.to_csv(f"{stem}.csv", index=False, **form)
        return f"{stem}.csv"
    if form == "folder":
        Path(stem).mkdir(exist_ok=True)
        rows[:9].to_parquet(f"{stem}/0.parquet")
        rows[9:].to_parquet(f"{stem}/1.parquet")
        return stem
    (rows.to_excel if form == "xlsx" else rows.to_parquet)(f"{stem}.{form}", index=False)
    return f"{stem}.{form}"


def fit(X, y):
    return GBDTRegressor(n_estimators=8, n_combinations=0).fit(X, y)


forms = st.sampled_from([*CSV_STYLES, "xlsx", "parquet", "folder"])


@given(seed=st.integers(0, 99), first=forms, second=forms, later=forms)
@settings(max_examples=20)
def test_files_of_any_form_train_and_predict_as_the_frame_does(tinygbm, seed, first, second, later):
    rows = table(seed)
    expected = fit(rows.drop(columns="y"), rows["y"]).predict(rows)
    assert tinygbm(TRAIN, write(rows[:40], "a", first), write(rows[40:], "b", second)).code == 0
    assert_array_equal(load_model("m").predict(rows), expected)
    run = tinygbm("predict m", write(rows.iloc[::-1, ::-1], "later", later))
    assert_allclose(run.table["prediction"], expected[::-1], rtol=1e-12)
    assert run.err == ""


@given(seed=st.integers(0, 99), style=st.sampled_from(CSV_STYLES), size=st.integers(1, N_ROWS))
@settings(max_examples=12)
def test_frames_and_records_of_any_form_do_too(tinygbm, seed, style, size):
    rows = table(seed)
    X, y = rows.drop(columns="y"), rows["y"]
    expected = fit(X, y).predict(X)
    tinygbm(TRAIN, write(rows, "t", style))
    as_text = pd.read_csv("t.csv", sep=style.get("sep", ","), dtype=str).drop(columns="y")

    for same in (as_text, as_text.to_dict("records"), X.to_dict("records"), pl.from_pandas(X)):
        for model in (fit(same, y), load_model("m")):
            batches = [model.predict(same[i : i + size]) for i in range(0, N_ROWS, size)]
            assert_array_equal(np.concatenate(batches), expected)


@pytest.mark.parametrize(
    ("labels", "flags", "classes"),
    [
        (range(6), [], None),
        ([*np.arange(30) + 0.5, *["tbd"] * 10], [], None),
        (range(6), ["--task", "classification"], [0, 1, 2, 3, 4, 5]),
        (["TRUE", "False", "FALSE", "true"], [], ["FALSE", "TRUE"]),
    ],
)
def test_a_task_that_is_in_doubt_is_asked_for(tinygbm, labels, flags, classes):
    table(0).assign(y=np.resize(np.array(labels, object), N_ROWS)).to_csv("t.csv", index=False)
    run = tinygbm(TRAIN, "t.csv", *flags)
    if classes is None:
        assert run.code == 1 and "--task regression" in run.err
    else:
        assert load_model("m").classes_.tolist() == classes


def test_the_command_names_a_broken_column_and_takes_named_text(tinygbm):
    rows = table(0)
    assert "Words: city, note" in tinygbm(TRAIN, write(rows, "t", {}), "--text", "city").err
    for price in ("", 1000 * rows["price"]):
        assert (
            "'price' is mostly"
            in tinygbm("predict m", write(rows.assign(price=price), "v", {})).err
        )


@pytest.mark.parametrize("style", CSV_STYLES[1:3])
def test_a_row_of_totals_is_found_in_any_spelling(tinygbm, style):
    rows = table(0)[["zip", "price", "y"]]
    rows.loc[N_ROWS] = ["Total", rows["price"].sum(), rows["y"].sum()]
    assert "row of totals" in tinygbm(TRAIN, write(rows, "t", style)).err


def test_a_title_is_no_header_and_a_brand_is_no_total(tinygbm):
    rows = table(0)[["zip", "rooms", "y"]]
    Path("t.csv").write_text("Y,,\n" + rows.to_csv(index=False), "utf-8")
    Path("v.csv").write_text("zip,rooms,y\nShell,2,\nShell,3,\nTotal,8,\n", "utf-8")
    assert tinygbm(TRAIN, "t.csv").code == 0 and len(tinygbm("predict m v.csv").table) == 3


def test_kept_text_is_changed_only_if_a_spreadsheet_would_run_it(tinygbm):
    harmless = ["-5%", "-$3.50", "-Xk3_abc", "@ann", "+44 20 7946", "-"]
    formulas = ["=1", "+1+1", "-2-3", "-B2", "@SUM(A1)", "-cmd|' /C calc'!A0"]
    tinygbm(TRAIN, write(table(0), "t", {}))
    later = write(table(0)[:12].assign(id=harmless + formulas), "v", {})
    run = tinygbm("predict m --keep id", later)
    assert run.table["id"].tolist() == harmless + [f"'{text}" for text in formulas]
    assert run.err.count("apostrophe") == 1


def test_a_lock_that_a_killed_update_left_stops_nothing(tinygbm):
    tinygbm(TRAIN, write(table(0), "t", {}))
    Path(".m.lock").touch()
    assert tinygbm("update m t.csv").code == 0 and not Path(".m.lock").exists()


def test_a_figure_that_fails_leaves_the_earlier_one(tinygbm, monkeypatch):
    def disk_fills(figure, path, **_):
        Path(path).write_bytes(b"half")
        raise OSError("no space left")

    tinygbm(TRAIN, write(table(0), "t", {}))
    Path("e.png").write_bytes(b"earlier")
    monkeypatch.setattr(plots.Figure, "savefig", disk_fills)
    assert tinygbm("explain m -o e.png").code == 1 and Path("e.png").read_bytes() == b"earlier"
