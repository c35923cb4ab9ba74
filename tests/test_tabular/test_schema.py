"""A cell is read by its column's schema, however it is spelt and whatever comes with it."""

import copy
import warnings
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tinygbm.tabular import FrameReader
from tinygbm.tabular.reading.numbers import all_number_readings, number_readings
from tinygbm.tabular.rows import UNSEEN

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SWAP_MARKS = str.maketrans(".,", ",.")
NUMBER_FORMS = [
    repr,
    "{:.2f}".format,
    "${:,.2f}".format,
    " {:.12e} ".format,
    lambda x: f"{x:,.2f} €".translate(SWAP_MARKS),
    lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","),
    lambda x: f"({-x:,.2f})" if x < 0 else f"{x:,.2f}",
    lambda x: f"{round(100 * x)}%",
]
DATE_FORMS = [
    "%Y-%m-%d %H:%M",
    "%Y-%m-%dT%H:%M:%S.%f",
    "%Y/%m/%d %I:%M %p",
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%y, %H:%M",
    "%d %b %Y %H:%M",
    "%d-%b-%y %H:%M",
    "%A, %B %d, %Y at %I:%M%p",
]
amounts = st.integers(-(10**9), 10**9).map(lambda cents: cents / 100)
moments = st.integers(0, 40 * 365 * 1440).map(lambda n: datetime(1950, 1, 1) + timedelta(minutes=n))


def fitted(**columns):
    X = pd.DataFrame({name: pd.Series(cells) for name, cells in columns.items()})
    reader = FrameReader.of(X)
    reader.read(X, max_ids=np.inf)
    return reader


def numbers(reader, cells):
    return reader.read(pd.DataFrame({"v": cells})).numbers


def one_by_one(reader, cells):
    return np.vstack([reader.read({"v": cell}).numbers for cell in cells])


def assert_read_as(texts, values):
    """Whichever of the two was trained on, and in a frame or as records."""
    expected = numbers(fitted(v=values), values)
    of_texts = fitted(v=texts)
    assert_array_equal(numbers(of_texts, texts), expected)
    assert_array_equal(numbers(of_texts, values), expected)
    assert_array_equal(one_by_one(of_texts, texts), expected)
    assert_array_equal(numbers(fitted(v=values), texts), expected)


@given(
    st.lists(amounts), st.sampled_from(NUMBER_FORMS), st.sampled_from(["", "n/a", " NULL", None])
)
def test_a_number_is_the_same_in_any_spelling(values, form, gap):
    values = [1234.56, *values]
    assert_read_as([*map(form, values), gap], [*values, np.nan])


@given(st.lists(moments), st.sampled_from(DATE_FORMS))
@settings(max_examples=100)
def test_a_date_is_the_same_in_any_spelling(values, form):
    values = [datetime(1970, 3, 25, 15, 30), *values]  # its day shows the order
    assert_read_as([*(value.strftime(form) for value in values), ""], [*values, None])


@given(st.lists(st.text("0123456789.,e-+ %$_nif()", max_size=9)))
@settings(max_examples=300)
def test_the_short_cut_for_plain_numbers_changes_nothing(texts):
    expected = np.reshape([number_readings(text) for text in texts], (-1, 2))
    assert_array_equal(all_number_readings(texts), expected)


MIXED_NUMBERS = ["1,234", "1.234", "1.230", "950", "1,5", "2.5", "1.234,5", "", "oops", 1.125, None]
MIXED_DATES = [
    *["01/02/2024", "13/02/2024", "02/13/2024", "2024-02-01", "2024-02-01T09:00:00.25", "", None],
    *["2024-07-01 09:00+02:00", "2024-07-01T07:00Z", datetime(2024, 2, 1, 12)],
    pd.Timestamp("2024-07-01 09:00+02:00"),
    pd.Timestamp("2024-07-01 07:00Z"),
]
TRAINED_ON = [
    ([1.5, 2000.0], MIXED_NUMBERS),
    (["1,5", "2.000"], MIXED_NUMBERS),
    (["1.5", "2,000"], MIXED_NUMBERS),
    (["2024-01-01"], MIXED_DATES),
    (["31/01/2024"], MIXED_DATES),
    (["2024-01-01 09:00+01:00"], MIXED_DATES),
    ([pd.Timestamp("2024-01-01", tz="America/New_York")], MIXED_DATES),
]


@given(st.sampled_from(TRAINED_ON), st.data())
@settings(max_examples=300)
def test_other_cells_never_change_a_cells_value(case, data):
    training, possible = case
    reader = fitted(v=training)
    cells = data.draw(st.lists(st.sampled_from(possible), min_size=2, max_size=6))

    def read_or_none(X):
        try:
            return reader.read(X).numbers
        except ValueError as error:
            assert "column 'v'" in str(error)

    together = read_or_none([{"v": cell} for cell in cells])
    for i, cell in enumerate(cells):
        alone = read_or_none({"v": cell})
        assert_array_equal(alone, read_or_none(pd.DataFrame({"v": [cell]}, dtype=object)))
        if together is not None and alone is not None:
            assert_array_equal(alone[0], together[i])


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1.230", "950.000"], [1.23, 950]),
        (["$1,200", "$15"], [1200, 15]),
        (["950", *(f"{n:,}" for n in range(1000, 1030))], [950, *range(1000, 1030)]),
        (["1,23,456.5", "1'000"], [123456.5, 1000]),
        (["TRUE", "false"], [1, 0]),
        (["9:30", "01:00:01.5 PM", "1 days 00:00:00"], [34200, 46801.5, 86400]),
        (["unknown", *["1.5"] * 30], [np.nan, *[1.5] * 30]),
    ],
)
def test_texts_and_their_values(texts, values):
    assert_array_equal(one_by_one(fitted(v=texts), texts)[:, 0], values)


@pytest.mark.parametrize("texts", [["1,234", "2,500"], ["1.230", "950"], ["01/02/2024"]])
def test_what_training_leaves_in_doubt_is_asked(texts):
    with pytest.raises(ValueError, match=r"in column 'v', .*\?"):
        fitted(v=texts)


@pytest.mark.parametrize(
    "cells",
    [["02134", "10001"], ["20-45-77"], ["1.2.10"], ["3D", "2D"], ["1_000"], [10**17 + 1] * 2],
    ids=str,
)
def test_codes_are_categories(cells):
    assert list(fitted(v=cells).categorical) == ["v"]


def test_times_with_offsets_keep_their_own_hour_across_summer_time():
    at_nine = pd.date_range("2024-01-01 09:00", periods=300, tz="Europe/Rome")
    texts = at_nine.astype(str)
    in_winter = fitted(v=texts[:60])
    assert_array_equal(numbers(in_winter, texts), numbers(fitted(v=at_nine), at_nine))
    assert numbers(in_winter, ["2024-01-05T08:00:00Z"])[0, -1] == 9


def test_a_lazy_frame_and_a_time_of_day():
    X = pl.DataFrame({"at": [time(9, 30), None]}).lazy()
    assert_array_equal(FrameReader.of(X).read(X).numbers, [[34200], [np.nan]])


def test_a_column_that_was_empty_may_hold_anything():
    reader = fitted(v=[None, ""])
    with pytest.warns(UserWarning, match="'v' was empty in training"):
        assert np.isnan(numbers(reader, ["corner plot"])).all()


RESPELLINGS = [
    str.upper,
    str.lower,
    str.title,
    " {}\t".format,
    lambda text: text.replace(" ", "  "),
    lambda text: text.replace("a", "ａ").replace("B", "Ｂ"),  # as East Asian keyboards type them
]
names = st.from_regex("[a-dé]{1,3}( [A-D]{1,3})?", fullmatch=True)


def ids(reader, cells):
    found = reader.read(pd.DataFrame({"v": cells}, dtype=object)).fields[0].ids.tolist()
    assert found == [reader.read({"v": cell}).fields[0].ids[0] for cell in cells]
    return found


@given(st.lists(names, min_size=1, unique_by=str.lower), st.sampled_from(RESPELLINGS))
def test_a_known_value_in_another_spelling_is_that_value(values, respell):
    assert ids(fitted(v=values), list(map(respell, values))) == list(range(len(values)))


@given(st.lists(st.sampled_from(["a", "A", "01", "1", "001", "1.10", "1.1"]), unique=True))
def test_values_that_differed_in_training_stay_apart(values):
    values = ["x", *values]
    assert ids(fitted(v=values), values) == list(range(len(values)))


def test_zeros_truth_and_gaps_in_other_spellings():
    reader = fitted(v=["02134", "7", "True", "6.5", "NA", "ab", "AB"])
    assert ids(reader, [2134, "07", 7.0, True, "6,50", np.nan, "Ab"]) == [0, 1, 1, 2, 3, 4, UNSEEN]


@given(st.lists(st.sampled_from(["Rome", "ROME", "bonn", "Bonn", "Oslo"]), min_size=1), st.data())
def test_an_update_learns_the_same_ids_however_it_is_cut(later, data):
    whole = fitted(v=["Rome"])
    in_two = copy.deepcopy(whole)
    cut = data.draw(st.integers(0, len(later)))
    whole.read({"v": later}, max_ids=99)
    for part in (later[:cut], later[cut:]):
        in_two.read(pd.DataFrame({"v": part}, dtype=object), max_ids=99)
    assert list(whole.categorical["v"].ids) == list(in_two.categorical["v"].ids)
    assert len(whole.categorical["v"].ids) == len({"rome", *map(str.lower, later)})


def test_a_multi_valued_cell_is_split_before_it_is_read():
    X = pd.DataFrame({"v": ["3,0", "5, Drama"]})
    reader = FrameReader.of(X, multi_valued={"v": ","})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        reader.read(X, max_ids=9)
    assert list(reader.categorical["v"].ids) == ["0", "3", "5", "Drama"]
    assert reader.read({"v": "DRAMA,drama,00"}).fields[0].ids.tolist() == [0, 3]


def test_full_width_numbers_are_numbers():
    reader = FrameReader.of(pd.DataFrame({"x": [1.5, 2.5]}))
    assert reader.read({"x": "\uff0d\uff11\uff17\uff0e\uff15"}).numbers[0, 0] == -17.5


@pytest.mark.parametrize("amount", ["R$ 1.802,43", "1.802,43 kr", "CHF 1'802.43", "1802.43 USD"])
def test_an_amount_may_have_a_currency_code_but_an_id_stays_an_id(amount):
    X = pd.DataFrame({"amount": [amount, None], "part": ["CAD001", "CAD002"]})
    reader = FrameReader.of(X)
    assert reader.read(X).numbers[0].tolist() == [1802.43]
