"""Free text is read as words, and is not kept."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from distill import DeepGBMClassifier
from gbcent import GBCENTClassifier
from tests.helpers import quick
from tinygbm import GBDTClassifier
from tinygbm.tabular import FrameReader
from tinygbm.tabular.reading.vocabulary import Words

FILLERS = [first + second for first in "bdfgklmn" for second in "aeiou"]


def reviews(n_rows, seed):
    rng = np.random.default_rng(seed)
    is_good = rng.random(n_rows) < 0.5
    verdicts = np.where(is_good, "Splendid!", "(dreadful)")
    texts = [f"{' '.join(rng.choice(FILLERS, 6))} {verdict}" for verdict in verdicts]
    return pd.DataFrame({"review": texts, "noise": rng.random(n_rows)}), is_good


@pytest.mark.parametrize("kind", [GBDTClassifier, DeepGBMClassifier, GBCENTClassifier])
def test_words_teach_and_no_rare_one_is_saved(kind, tmp_path):
    X, y = reviews(800, seed=0)
    X.loc[:9, "review"] = "my name is Zebedee"  # copies of one text make no word common
    model = quick(kind).fit(X, y)
    if hasattr(model, "partial_fit"):
        model.partial_fit(X[:50].assign(review=X["review"] + [" Quillon", *[""] * 799]), y[:50])
    model.save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        content = b"".join(map(archive.read, archive.namelist())).lower()
    assert b"splendid" in content and b"zebedee" not in content and b"quillon" not in content

    model = kind.load(tmp_path / "m")
    X_new, y_new = reviews(200, seed=1)
    assert model.score(X_new, y_new) > 0.95
    shouted = {"review": X_new["review"][0].upper() + " unheardof", "noise": X_new["noise"][0]}
    assert_allclose(model.predict_proba(shouted), model.predict_proba(X_new[:1]), atol=1e-6)
    if hasattr(model, "feature_importances_"):
        assert model.feature_names_in_[model.feature_importances_.argmax()] == "review"


def test_which_columns_are_words():
    X = reviews(400, seed=0)[0][["review"]]
    X["repeated"] = np.resize(X["review"][:100], 400)
    X["as category"] = X["review"].astype("category")
    X["answer"] = np.resize(["I do not agree with this at all", "I agree with all of this"], 400)
    X["url"] = [f"https://shop.example/a/b/{n}" for n in range(400)]
    X["named"] = X["url"]
    X["id"] = X["review"]
    reader = FrameReader.of(X, categorical=["id"], text=["named"])
    words = [name for name, ids in reader.categorical.items() if isinstance(ids, Words)]
    assert words == ["review", "repeated", "as category", "named"]
