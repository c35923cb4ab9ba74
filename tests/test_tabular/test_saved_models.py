"""Files written by earlier releases must keep their predictions, and keep learning."""

import json

import pandas as pd
from numpy.testing import assert_allclose

from tests.helpers import ROOT, output

FOLDER = ROOT / "tests" / "saved_models" / "v1"


def test_a_version_1_file_opens_whole(kind):
    recorded = json.loads((FOLDER / "expected.json").read_text("utf-8"))
    X, expected = pd.DataFrame(recorded["X"]), recorded[kind.__name__]
    X["day"] = pd.to_datetime(X["day"])
    model = kind.load(FOLDER / f"{kind.__name__}.tgbm")
    assert_allclose(output(model, X), expected["output"], atol=1e-5)
    assert len(model.history_) == expected["steps"] and set(model.get_params()) >= set(expected["params"])
    if hasattr(model, "partial_fit"):
        assert_allclose(output(model.partial_fit(X, expected["y"]), X), expected["updated"], atol=1e-3)
