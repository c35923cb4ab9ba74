"""Files and outputs that could lose work, or be misread in silence."""

import io
import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tinygbm_lab.commands import use
from tinygbm_lab.files import tables
from tinygbm_lab.files.header import Layout
from tinygbm_lab.models import load_model

TRAIN = "train --target y --model gbdt --set n_estimators=30 --set n_combinations=0 -o m"
ROWS = [f"n{i % 5},{i % 9},{i % 9 + 0.5}" for i in range(150)]


def write(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n", "utf-8")


def thresholds_of(feature):
    return load_model("m").trees_to_dataframe().query("feature == @feature")["threshold"].dropna()


@pytest.mark.parametrize(
    ("changes", "told", "n_rows"),
    [
        ({10: '"Best buy,1,1.5', 20: 'screen 15",2,2.5'}, "line 12 of v.csv opens a quote", 140),
        ({10: "n1,1.5"}, "line 12 of v.csv has 2 cell(s)", 150),
        ({149: "# exported on Monday"}, "line 151 of v.csv is skipped as a comment", 149),
        ({0: "text,cm,kg"}, "line 2 is a row of units", 150),
        ({10: '"two\nlines",1,1.5'}, "", 150),
        ({10: "n" * 200_000 + ",1,1.5"}, "", 150),
        ({149: "Total,8,8.5"}, "", 150),
    ],
    ids=range(7),
)
def test_an_odd_line_is_read_or_named(tinygbm, changes, told, n_rows):
    write("t.csv", "name,x,y", *ROWS)
    write("v.csv", "name,x,y", *(changes.get(i, row) for i, row in enumerate(ROWS)))
    tinygbm(TRAIN, "t.csv")
    run = tinygbm("predict m v.csv")
    assert len(run.table) == n_rows and told in run.err and bool(told) == bool(run.err)


@pytest.mark.parametrize("odd", ['"never closed,1,1.5', "n1,1,1.5,more"])
@pytest.mark.parametrize("position", [10, 11])
def test_a_row_that_cannot_be_read_is_refused_in_any_chunk(tinygbm, monkeypatch, odd, position):
    monkeypatch.setattr(tables, "CHUNK_CELLS", 30)
    write("t.csv", "name,x,y", *ROWS[:position], odd, *ROWS[position:])
    code, _, err = tinygbm(TRAIN, "t.csv")
    assert code == 1 and f"line {position + 2} " in err


def test_an_empty_cell_of_a_single_column_is_a_row(tmp_path):
    write(tmp_path / "v.csv", "x", "1", "", "3")
    (chunk,) = tables.read_chunks(str(tmp_path / "v.csv"), Layout(["x"]))
    assert chunk["x"].tolist() == ["1", "", "3"]


def test_the_decimal_mark_is_remembered_unless_a_file_plainly_differs(tinygbm):
    write("t.tsv", "x\ty", *(f"{i + 1}.{i * 37 % 1000:03}\t{i}" for i in range(100)))
    tinygbm(TRAIN, "t.tsv", "--decimal", ",")
    write("same.tsv", "x", "5.111", "95.222")
    write("other.tsv", "x", "5111.0", "95222.0")
    low, high = tinygbm("predict m same.tsv").table["prediction"]
    assert high > low + 50
    assert tinygbm("predict m other.tsv").out == tinygbm("predict m same.tsv").out


@pytest.mark.parametrize("flags", [[], ["--decimal", ","]])
def test_a_joined_file_has_its_own_decimal_mark(tinygbm, flags):
    write("t.csv", "k;area;y", *(f"k{i % 3};{i % 11},5;{i % 3 * 50 + i % 11}" for i in range(150)))
    write("side.csv", "k,rate", "k0,1.125", "k1,1.875", "k2,2.375")
    assert tinygbm(TRAIN, "t.csv", "--join", "side.csv:k", "--drop", "k", *flags).code == 0
    assert thresholds_of("rate").min() < 3 and thresholds_of("area").min() < 11


def test_a_workbooks_numbers_are_not_parsed_and_its_sheet_can_be_chosen(tinygbm):
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    notes = book.create_sheet("notes")
    notes.append(["Read me"])
    sheet = book.create_sheet("data")
    sheet.append(["text", "true", "mixed", "y"])
    for i in range(120):
        mixed = i % 5 + 1.125 if i else "1,5"
        sheet.append([f"{i % 7},5", i % 3 + 1.125, mixed, 10.5 * (i % 3 + i % 5 + i % 7)])
    book.active = 1
    book.save("t.xlsx")

    code, _, err = tinygbm(TRAIN, "t.xlsx")
    assert code == 1 and "'notes'" in err and "--sheet" in err and "--columns" not in err
    for chosen in ("data", "3"):
        assert tinygbm(TRAIN, "t.xlsx", "--sheet", chosen).code == 0
        assert all(thresholds_of(name).min() < 7 for name in ("text", "true", "mixed"))
    assert "no sheet 'date'" in tinygbm(TRAIN, "t.xlsx", "--sheet", "date").err


def test_thousands_stay_apart_and_a_version_is_no_date(tinygbm):
    plans = ["1", '"1,000"', '"2,000"']
    write("t.csv", "version,y", *(f"1.{i % 3}.10,{plans[i % 3]}" for i in range(150)))
    assert tinygbm(TRAIN, "t.csv", "--task", "classification").code == 0
    model = load_model("m")
    assert set(model.classes_) == {"1", "1,000", "2,000"} and "version" in model.reader_.categorical


def test_dates_keep_the_offset_that_they_were_written_in(tinygbm):
    write("t.csv", "at,y", *(f"2024-03-{1 + i % 28:02} 23:30+05:30,{i}.5" for i in range(60)))
    tinygbm(TRAIN, "t.csv")
    rows = load_model("m").read_rows({"at": pd.Timestamp("2024-03-04 23:30+05:30")})
    assert rows.numbers[0, 1:].tolist() == [0, 64, 23.5]


@pytest.mark.parametrize(
    "line",
    [
        "predict m t.csv --join side.csv:name -o side.csv",
        "recommend m t.csv t.csv --join side.csv:name -o side.csv",
        "explain m t.csv --rows --join side.csv:name -o side.csv",
    ],
)
def test_no_command_writes_over_a_joined_file(tinygbm, line):
    write("side.csv", "name,z", "n1,1")
    assert "one of the inputs" in tinygbm(line).err
    assert Path("side.csv").read_text("utf-8") == "name,z\nn1,1\n"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes or pipes")
def test_a_private_file_stays_private_and_a_pipe_is_written_to(tinygbm):
    write("t.csv", "name,x,y", *ROWS)
    Path("m").touch(0o600)
    tinygbm(TRAIN, "t.csv")
    assert stat.S_IMODE(Path("m").stat().st_mode) == 0o600

    os.mkfifo("pipe")
    copier = threading.Thread(target=lambda: Path("copy").write_bytes(Path("pipe").read_bytes()))
    copier.start()
    load_model("m").save("pipe")
    copier.join()
    assert Path("pipe").is_fifo() and load_model("copy").reader_.names == ["name", "x"]


def test_a_closed_pipe_loses_no_model_and_two_updates_lose_no_rows(tinygbm, monkeypatch):
    command = [sys.executable, "-m", "tinygbm_lab"]
    for name in ("old", "jan", "feb"):
        write(f"{name}.csv", "u,y", *(f"{name}{i % 30},{i % 7 + 0.5}" for i in range(300)))
    words = ["train", "old.csv", "--target", "y", "--model", "linear", "-o", "m"]
    with subprocess.Popen(command + words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as job:
        job.stdout.close()
    assert job.returncode == 0

    update_in_chunks = use.update_in_chunks

    def overtaken(*arguments):
        monkeypatch.setattr(use, "update_in_chunks", update_in_chunks)
        assert tinygbm("update m feb.csv").code == 0
        return update_in_chunks(*arguments)

    monkeypatch.setattr(use, "update_in_chunks", overtaken)
    code, _, err = tinygbm("update m jan.csv")
    assert code == 1 and "run this update again" in err
    assert {"old29", "feb29"} <= set(load_model("m").reader_.categorical["u"].ids)


@pytest.mark.skipif(os.name != "nt", reason="only Windows cannot replace a file that is open")
def test_an_output_that_is_open_elsewhere_is_refused_before_the_work(tinygbm):
    write("t.csv", "x,y", *(f"{i % 9},{i % 3 + 0.5}" for i in range(150)))
    Path("m").write_bytes(b"old")
    with Path("m").open("rb"):
        code, out, err = tinygbm("train t.csv --target y -o m")
    assert (code, out) == (1, "")
    assert err.startswith("tinygbm: cannot write m.") and "close it" in err


def test_ctrl_c_inside_a_kernel_is_one_line(tinygbm, monkeypatch):
    def interrupted(options):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr("tinygbm_lab.commands.train.train", interrupted)
    assert tinygbm(TRAIN, "t.csv") == (130, "", "tinygbm: interrupted\n")


def test_a_loss_decides_the_task_and_no_bar_reaches_a_log(tinygbm):
    write("t.csv", "x,y", *(f"{i % 9},{i % 3}" for i in range(150)))
    run = tinygbm(TRAIN, "t.csv", "--set", "loss=poisson")
    assert run.code == 0 and "regression" in run.err and "step" not in run.err


def test_too_many_classes_name_the_column(tinygbm):
    write("t.csv", "x,y", *(f"{i},c{i}" for i in range(1001)))
    assert "the target 'y'" in tinygbm(TRAIN, "t.csv").err


def test_a_broken_file_leaves_the_model_as_it_was_unless_it_is_forced(tinygbm):
    write("t.csv", "name,x,y", *ROWS)
    write("dearer.csv", "name,x,y", *(f"n1,{i % 9},{i % 9 + 20}" for i in range(150)))
    tinygbm(TRAIN, "t.csv")
    before = tinygbm("predict m t.csv").table["prediction"]
    saved = Path("m").read_bytes()
    refused = tinygbm("update m dearer.csv")
    assert refused.code == 1 and "--force" in refused.err and "unit" in refused.err
    assert Path("m").read_bytes() == saved
    assert tinygbm("update m dearer.csv --force").code == 0
    assert (tinygbm("predict m t.csv").table["prediction"] > before + 1).all()


@pytest.mark.parametrize("flags", [[], ["--group", "who"]], ids=["copies", "groups"])
def test_the_reported_score_is_not_flattered(tinygbm, flags):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(500, 3))).add_prefix("x")
    rows = pd.concat([people.assign(y=rng.integers(2, size=500))] * 4)
    if flags:
        rows = rows.assign(who=rows.index, noise=rng.normal(size=2000))
    rows.to_csv("t.csv", index=False)
    out = tinygbm(TRAIN, "t.csv", *flags).out
    assert float(out.split("AUC ")[1].split()[0]) < 0.7
    assert "who" not in load_model("m").reader_.names


def test_a_rare_class_is_judged_and_flagged_by_a_threshold(tinygbm):
    rng = np.random.default_rng(0)
    x = rng.random(3000).round(1)
    y = np.where(rng.random(3000) < 0.15 * (x > 0.8), "yes", "no")
    pd.DataFrame({"x": x, "y": y}).to_csv("t.csv", index=False)
    tinygbm(TRAIN, "t.csv")
    assert set(tinygbm("predict m t.csv").table["prediction"]) == {"no"}
    flagged = tinygbm("predict m t.csv --threshold 0.05").table["prediction"] == "yes"
    assert (flagged == (x > 0.8)).all()

    assert "no better than a constant's" in tinygbm("evaluate m t.csv").out
    results = json.loads(tinygbm("evaluate m t.csv --json").out)
    assert results["confusion"]["yes"] == {"no": (y == "yes").sum(), "yes": 0}
    assert results["average precision"]["model"] > 4 * results["average precision"]["constant"]
    line = results["thresholds"][1]
    assert_allclose([line["precision"], line["recall"]], [(y[x > 0.8] == "yes").mean(), 1])


def test_a_regressor_has_mae_and_r_squared_and_each_rows_reasons(tinygbm):
    write("t.csv", "name,x,y", *ROWS)
    tinygbm(TRAIN, "t.csv")
    predictions = tinygbm("predict m t.csv").table["prediction"]
    errors = pd.read_csv("t.csv")["y"] - predictions
    results = json.loads(tinygbm("evaluate m t.csv --json").out)
    assert_allclose(results["MAE"]["model"], errors.abs().mean())
    assert_allclose(results["R²"]["model"], 1 - (errors**2).mean() / np.var(errors + predictions))
    assert "two classes" in tinygbm("predict m t.csv --threshold 0.5").err

    reasons = tinygbm("explain m t.csv --rows --keep name").table
    assert list(reasons) == ["name", "term: name", "x", "(baseline)"]
    assert_allclose(reasons.iloc[:, 1:].sum(axis=1), predictions)


@pytest.mark.parametrize("below", [["Exported by Bob,,"], ["Average,4,4.5", "Count,150,150"]])
def test_totals_are_found_above_a_footer(tinygbm, below):
    sums = pd.read_csv(io.StringIO("\n".join(ROWS)), header=None).sum()
    write("t.csv", "name,x,y", *ROWS, f"Total,{sums[1]},{sums[2]}", *below)
    code, _, err = tinygbm(TRAIN, "t.csv")
    assert code and f"the last row but {len(below)} of t.csv looks like a row of totals" in err


@pytest.mark.parametrize("task", ["", "--task classification"])
@pytest.mark.parametrize(
    ("labels", "classes"), [("01", [0, 1]), (["EU", "AS"], ["AS", "EU", "NA"])]
)
def test_na_is_no_class_among_classes_that_are_numbers(tinygbm, task, labels, classes):
    write("t.csv", "x,y", *(f"{i},{labels[i % 2]}" for i in range(150)), "7,NA")
    run = tinygbm(f"{TRAIN} {task} t.csv")
    assert load_model("m").classes_.tolist() == classes
    assert ("Leaving out 1 row" in run.err) == (len(classes) == 2) and "as missing" not in run.err
    results = json.loads(tinygbm("evaluate m t.csv --json").out)
    assert results["rows"] == 148 + len(classes)


def test_a_rare_class_that_sorts_first_can_be_the_positive_one(tinygbm):
    rng = np.random.default_rng(0)
    x = rng.random(3000).round(1)
    y = np.where(rng.random(3000) < 0.15 * (x > 0.8), "fraud", "ok")
    pd.DataFrame({"x": x, "y": y}).to_csv("t.csv", index=False)
    tinygbm(TRAIN, "t.csv")
    assert "'fraud', name it with --positive" in tinygbm("evaluate m t.csv").out

    results = json.loads(tinygbm("evaluate m t.csv --json --positive fraud").out)
    assert_allclose(results["average precision"]["constant"], (y == "fraud").mean())
    assert_allclose(results["thresholds"][1]["precision"], (y[x > 0.8] == "fraud").mean())
    flags = tinygbm("predict m t.csv --threshold 0.05 --positive fraud").table["prediction"]
    assert ((flags == "fraud") == (x > 0.8)).all()
    assert "one of ['fraud', 'ok']" in tinygbm("predict m t.csv --positive theft").err


def test_a_kept_column_does_not_take_a_results_name(tinygbm):
    write("t.csv", "prediction,x,y", *ROWS)
    tinygbm(TRAIN, "t.csv")
    table = tinygbm("predict m t.csv --keep prediction").table
    assert list(table) == ["prediction (input)", "prediction"] and table.iloc[0, 0] == "n0"


def test_a_file_that_was_learnt_before_gets_no_score(tinygbm):
    write("t.csv", "x,y", *(f"{i / 7},{i / 9}" for i in range(150)))
    tinygbm(TRAIN, "t.csv")
    again = tinygbm("update m t.csv")
    assert again.out == "Learnt 0 of these 150 rows.\n" and "learnt before" in again.err
