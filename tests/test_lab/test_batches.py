"""A file that is sorted teaches what the same file would if it were shuffled."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from tinygbm import GBDTClassifier
from tinygbm_lab.cli import main
from tinygbm_lab.commands.batches import batches_for
from tinygbm_lab.commands.targets import Labelled


def batches(sizes, in_time_order):
    chunks = []
    for k, numbers in enumerate(np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])):
        weight = numbers + 2.0 if k % 2 else None
        chunks.append(Labelled(pd.DataFrame({"x": numbers}), pd.Series(-numbers), weight))
    model = SimpleNamespace(memory_=SimpleNamespace(in_time_order=in_time_order))
    return list(batches_for(model, chunks))


@given(st.lists(st.integers(0, 30), min_size=1, max_size=5), st.booleans())
def test_every_row_comes_once_with_its_own_target_and_weight(sizes, in_time_order):
    found = []
    for X, y, weight in batches(sizes, in_time_order):
        assert (X["x"].to_numpy() == -np.asarray(y)).all()
        assert weight is None or ((weight == 1) | (weight == X["x"] + 2)).all()
        found += X["x"].tolist()
    assert (found if in_time_order else sorted(found)) == list(range(sum(sizes)))


def test_each_batch_is_a_fair_sample():
    means = [batch.X["x"].mean() for batch in batches([1000] * 5, in_time_order=False)]
    assert len(means) == 5 and np.allclose(means, 2500, atol=200)


def test_a_chunk_holds_few_probabilities_however_many_classes_there_are(
    tmp_path, monkeypatch, capsys
):
    X = pd.DataFrame({"a": np.arange(300.0)})
    GBDTClassifier(n_estimators=1).fit(X, X["a"] // 10).save(tmp_path / "m.tgbm")
    X.to_csv(tmp_path / "rows.csv", index=False)
    command = ["predict", str(tmp_path / "m.tgbm"), str(tmp_path / "rows.csv")]
    assert main(command) == 0
    at_once = capsys.readouterr().out

    sizes = []
    predict_proba = GBDTClassifier.predict_proba

    def noting(model, rows):
        sizes.append(len(rows))
        return predict_proba(model, rows)

    monkeypatch.setattr(GBDTClassifier, "predict_proba", noting)
    monkeypatch.setattr("tinygbm_lab.commands.saved.MOST_PROBABILITIES", 3000)
    assert main(command) == 0
    assert sizes == [100] * 3 and capsys.readouterr().out == at_once
