"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tinygbm import GBDTRegressor
from tinygbm_lab.files import tables
from tinygbm_lab.models import load_model

rng = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "code": rng.choice(["007", "7", "12"], 300),
        "région": rng.choice(["NA", "Zürich", "a, b"], 300),
        "size": rng.uniform(0, 3000, 300).round(2),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=300), "D"),
    }
)
ROWS["price"] = (
    (ROWS["code"] == "007") * 3
    + (ROWS["région"] == "NA")
    + ROWS["size"] / 1000
    + ROWS["day"].dt.month / 4
)
CLEAN = ROWS.to_csv(index=False, lineterminator="\n")
TRAIN = "train --target price --model gbdt --set n_estimators=20 --set n_combinations=0 -o m"
SAME = {
    "semicolons": ROWS.to_csv(index=False, sep=";"),
    "tabs": ROWS.to_csv(index=False, sep="\t"),
    "pipes": ROWS.to_csv(index=False, sep="|"),
    "decimal commas": ROWS.to_csv(index=False, sep=";", decimal=","),
    "thousands": ROWS.assign(size=ROWS["size"].map("${:,.2f}".format)).to_csv(index=False),
    "a BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "a title": "Sales of 2024\n\nAll regions,,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n", 5),
    "padded headers": " CODE , Région,Size ,day, Price" + CLEAN[CLEAN.index("\n") :],
    "spaces after commas": CLEAN.replace(",", ", ").replace("a,  b", "a, b"),
    "an empty last column": CLEAN.replace("\n", ",\n"),
    "the header again": CLEAN.replace("\n", "\n" + CLEAN.split("\n")[0] + "\n", 3),
    "days first": ROWS.to_csv(index=False, date_format="%d/%m/%Y"),
    "named months": ROWS.to_csv(index=False, date_format="%d %b %Y"),
    "Excel's short dates": ROWS.to_csv(index=False, date_format="%d-%b-%y"),
    "no-break spaces": CLEAN.replace("a, b", "a,\u00a0b", 3),
    "months first": ROWS.to_csv(index=False, date_format="%m/%d/%Y"),
}


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


@pytest.fixture
def expected(tinygbm):
    write("clean.csv", CLEAN)
    assert tinygbm(TRAIN, "clean.csv").code == 0
    return tinygbm("predict m clean.csv").out


@pytest.mark.parametrize("name", SAME)
def test_an_ordinary_variant_trains_and_predicts_as_the_clean_file(tinygbm, expected, name):
    write("v.csv", SAME[name])
    assert tinygbm("predict m v.csv").out == expected
    assert tinygbm(TRAIN, "v.csv").code == 0 and tinygbm("predict m clean.csv").out == expected


def test_other_formats_and_small_chunks_change_nothing(tinygbm, expected, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_CELLS", 35)
    Path("v.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    ROWS.to_parquet("v.parquet")
    ROWS.to_excel("v.xlsx", index=False, startrow=2)
    for name in ("clean.csv", "v.csv.gz", "v.parquet", "v.xlsx"):
        assert tinygbm("predict m", name).out == expected
        assert tinygbm(TRAIN, name).code == 0 and tinygbm("predict m clean.csv").out == expected


def test_the_command_and_pandas_agree_both_ways(tinygbm, expected):
    assert set(load_model("m").reader_.categorical["code"].ids) == {"007", "7", "12"}
    assert_allclose(
        tinygbm("predict m clean.csv").table["prediction"], load_model("m").predict(ROWS)
    )
    write("p.csv", "id,flag,place,y\n" + "7,True, x,1\n,False,NA,5\n8,True, z,9\n" * 30)
    frame = pd.read_csv("p.csv")
    for columns in (["id"], ["flag"], ["place"]):
        model = GBDTRegressor(categorical=columns, n_estimators=10).fit(frame[columns], frame["y"])
        model.save("p")
        frame.to_csv("written.csv", index=False)  # now the ids are 7.0 and 8.0
        for name in ("p.csv", "written.csv"):
            assert_allclose(tinygbm("predict p", name).table["prediction"], model.predict(frame))


def test_a_columns_type_comes_from_the_model(tinygbm, expected):
    sevens = ROWS[ROWS["code"] == "7"]
    sevens.to_csv("v.csv", index=False)
    assert_allclose(tinygbm("predict m v.csv").table["prediction"], load_model("m").predict(sevens))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_asked_for(tinygbm, expected, encoding):
    write("v.csv", CLEAN, encoding)
    code, _, err = tinygbm("predict m v.csv")
    assert code == 1 and "--encoding" in err and err.count("\n") == 1
    assert tinygbm("predict m v.csv --encoding", encoding).out == expected


def test_a_file_with_no_header_needs_names_once(tinygbm, expected):
    write("v.csv", CLEAN.partition("\n")[2])
    assert (
        "--columns" in tinygbm(TRAIN, "v.csv").err and "--columns" in tinygbm("predict m v.csv").err
    )
    assert tinygbm(TRAIN, "v.csv", "--columns", ",".join(ROWS)).code == 0
    ROWS.drop(columns="price").to_csv("new.csv", index=False, header=False)
    assert [tinygbm("predict m", name).out for name in ("v.csv", "new.csv", "clean.csv")] == [
        expected
    ] * 3


def test_a_single_column_stays_whole(tinygbm):
    write("t.csv", "text,y\n" + "a|b c;d,1\ne,2.5\n" * 20)
    write("v.csv", "text\na|b c;d\ne\n")
    tinygbm("train t.csv --target y --task regression --model gbdt -o m")
    assert_allclose(tinygbm("predict m v.csv").table["prediction"], [1, 2.5], atol=0.2)


def test_a_few_odd_cells_leave_a_column_numeric(tinygbm):
    ROWS.assign(size=["n/a", "?", "broken", *ROWS["size"][3:]]).to_csv("v.csv", index=False)
    err = tinygbm(TRAIN, "v.csv").err
    assert (
        "3 cell(s) such as ['n/a', '?', 'broken']" in err
        and "size" in load_model("m").reader_.numeric
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (CLEAN.split("\n")[0], "no rows"),
        (CLEAN + "1,2,3,4,5,6,7\n", "line 302"),
        (CLEAN + "Total,,9000,,800\n", "row of totals"),
        (CLEAN + f",,{ROWS['size'].sum():.2f},,\n", "row of totals"),
        (ROWS.assign(size="2.965").to_csv(index=False, sep=";"), "--decimal"),
        (ROWS.assign(size=["2.960", "950"] * 150).to_csv(index=False), "--decimal"),
        (CLEAN.replace("size", "code", 1), "'code' twice"),
        (CLEAN.replace("size", "area", 1), "lacks the column(s) ['size']"),
        (ROWS.assign(size="large").to_csv(index=False), "row 1 has 'large'"),
        (ROWS.assign(size="1,234").to_csv(index=False), "--decimal"),
        (ROWS.assign(day="01/02/2024").to_csv(index=False), "day or the month"),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_is_named_in_one_line(tinygbm, expected, text, cause):
    write("v.csv", text)
    code, _, err = tinygbm("predict m v.csv -o out.csv")
    assert code == 1 and cause in err and err.count("\n") == 1 and not Path("out.csv").exists()


def test_thousands_points_are_asked_about_in_training_too(tinygbm):
    ROWS.assign(size="2.965", price=np.arange(300)).to_csv("v.csv", index=False, sep=";")
    assert (
        "--decimal" in tinygbm(TRAIN, "v.csv").err
        and tinygbm(TRAIN, "v.csv", "--decimal", ",").code == 0
    )


def test_numbers_that_become_categories_are_named(tinygbm):
    ROWS.assign(size=["unknown"] * 30 + [*ROWS["size"][30:]]).to_csv("v.csv", index=False)
    assert (
        "'size' is read as categories, since too many cells are no numbers, such as 'unknown'"
        in tinygbm(TRAIN, "v.csv").err
    )


def test_dropped_zeros_change_nothing_and_empty_rows_are_named(tinygbm):
    write("t.csv", CLEAN.replace("\n12,", "\n012,"))
    tinygbm(TRAIN, "t.csv")
    assert tinygbm("predict m t.csv").err == ""
    write("v.csv", CLEAN + ",,,,\n")
    _, out, err = tinygbm("predict m v.csv")
    assert out == tinygbm("predict m t.csv").out and "1 row(s) whose cells are all empty" in err


def test_a_missing_engine_is_named(tinygbm, expected, monkeypatch):
    ROWS.to_excel("v.xlsx", index=False)
    monkeypatch.setitem(__import__("sys").modules, "openpyxl", None)
    assert "openpyxl" in tinygbm("predict m v.xlsx").err
