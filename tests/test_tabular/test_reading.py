"""Corners of the shared reader, for which one estimator is enough."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tests.helpers import quick, shop
from tinygbm import GBDTClassifier
from tinygbm.tabular.reading.vocabulary import id_text

X, y = shop(300)
DAYS = pd.Series(pd.to_datetime(np.where(y > 0, "2021-01-01", "2020-01-01"))).dt.as_unit("ns")


@pytest.mark.parametrize(
    "spellings",
    [
        [1, 1.0, True, np.True_, Decimal("1.0"), "1"],
        [
            date(2020, 1, 2),
            pd.Timestamp("2020-01-02"),
            pd.Timestamp("2020-01-02 09:00", tz="Asia/Tokyo"),
        ],
    ],
)
def test_equal_values_are_one_id(spellings):
    assert len({id_text(value) for value in spellings}) == 1


@pytest.mark.parametrize(
    "labels",
    [
        pd.cut(y, [-9, 0, 9]),
        DAYS,
        DAYS.dt.date,
        DAYS.dt.tz_localize("Asia/Tokyo"),
        [2**63 + 1 if v > 0 else 1 for v in y],
    ],
    ids=["intervals", "datetimes", "dates", "zoned", "huge"],
)
def test_unusual_labels_survive_saving(labels, tmp_path):
    quick(GBDTClassifier).fit(X, labels).save(tmp_path / "m")
    model = GBDTClassifier.load(tmp_path / "m")
    assert (
        pd.Index(model.classes_).tolist() == sorted(set(labels)) and model.score(X, labels) > 0.85
    )


def test_date_labels_match_in_any_unit():
    assert (
        quick(GBDTClassifier)
        .fit(X, DAYS, eval_set=(X, DAYS.dt.as_unit("s")))
        .history_["valid_loss"]
        .min()
        < 0.3
    )


def test_numbers_are_not_taken_for_dates():
    model = quick(GBDTClassifier).fit(X.assign(day=DAYS), y > 0)
    for numbers in (X["size"], X["size"].astype("category")):
        with pytest.raises(ValueError, match="'day' held dates"):
            model.predict(X.assign(day=numbers))
