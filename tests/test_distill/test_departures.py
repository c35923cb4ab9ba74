"""What protects the student, and what helps it: each test fails if that part is taken out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from distill import DeepGBMClassifier, DeepGBMRegressor
from distill.departures import made_up
from distill.leaf_embedding import embed_rows
from distill.model import DeepGBMModel
from tests.helpers import quick, shop
from tinygbm import GBDTRegressor
from tinygbm.categories.encodings import Encoder
from tinygbm.tabular import log_loss, rmse


def table_with_repeated_ids(n_rows, seed):
    """y is x plus noise. The ids say nothing, and each has about two rows."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n_rows)})
    for name in "abc":
        X[name] = pd.Categorical(rng.integers(1500, size=n_rows))
    return X, X["x"] + 0.6 * rng.normal(size=n_rows)


def test_the_student_does_not_learn_targets_from_the_means_of_repeated_ids():
    """Encoded a second time, a training row would find its own noise in its ids' means."""
    X, y = table_with_repeated_ids(3000, seed=0)
    model = quick(DeepGBMRegressor, variant="gbdt2nn", validation_fraction=0)
    model.set_params(teacher__colsample_bytree=1).fit(X, y)
    assert model.score(*table_with_repeated_ids(3000, seed=1)) > 0.68


@pytest.mark.parametrize("variant", ["deepgbm", "gbdt+catnn"])
def test_only_the_validation_rows_are_encoded_as_new_rows(variant, monkeypatch):
    sizes = set()
    transform = Encoder.transform

    def noting_the_size(encoder, rows):
        sizes.add(len(rows))
        return transform(encoder, rows)

    monkeypatch.setattr(Encoder, "transform", noting_the_size)
    X, y = table_with_repeated_ids(600, seed=0)
    quick(DeepGBMClassifier, variant=variant).fit(X, y > np.median(y))
    assert sizes == {60}


def test_ramps_let_the_student_learn_sharp_steps():
    x = np.random.default_rng(0).uniform(0, 12, size=(4000, 1))
    y = np.floor(x[:, 0]) % 2
    teacher = GBDTRegressor(n_estimators=10, learning_rate=0.5)

    def score(**params):
        model = quick(DeepGBMRegressor, variant="gbdt2nn", teacher=teacher, **params)
        return model.fit(x[:3000], y[:3000]).score(x[3000:], y[3000:])

    assert score(input_dropout=0) > 0.7
    assert score(input_dropout=0, n_ramps=0) < 0.4


def test_a_made_up_row_swaps_whole_columns():
    x = np.repeat(np.arange(1000.0)[:, None], 4, axis=1)  # each cell names its row
    originals = np.arange(1000)
    made = made_up.swap_cells(x, originals, np.array([0, 1, 1]), np.random.default_rng(0))
    assert made.shape == (1000, 3) and (made[:, 1] == made[:, 2]).all()
    assert_allclose((made != originals[:, None]).mean(axis=0), made_up.SWAP_CHANCE, atol=0.03)


def test_made_up_rows_are_labelled_by_the_trees_and_have_no_ids(monkeypatch):
    epochs = []

    after = made_up.MadeUpRows.after

    def noting(stock, real, *arguments):
        epochs.append((len(real.y), after(stock, real, *arguments)))
        return epochs[-1][1]

    monkeypatch.setattr(made_up.MadeUpRows, "after", noting)
    X, y = shop()
    model = quick(DeepGBMClassifier, refit=False, epochs=2).fit(X, y > 0).model_
    assert [len(data.y) - n_real for n_real, data in epochs] == [300, 225]

    n_real, data = epochs[0]
    x = data.x.features[n_real:]
    assert_allclose(data.y[n_real:], 1 / (1 + np.exp(-model.teacher_scores(x))), atol=1e-6)
    from_leaves = model.leaf_embeddings[0].readout(data.G[n_real:, 0])[:, 0]
    assert np.corrcoef(from_leaves, model.teacher_scores(x))[0, 1] > 0.98
    assert len(data.x.bags[n_real:].ids) == 0 < len(data.x.bags[:n_real].ids)


@pytest.mark.parametrize("beta", [0, 0.5])
@pytest.mark.parametrize(
    "source", ["distill.fit.embed_rows", "distill.model.embed_rows", "made-up targets"]
)
def test_the_teachers_answers_reach_the_network_unless_beta_is_zero(beta, source, monkeypatch):
    """Spoil what the trees tell the students. Only if nothing is distilled does nothing change."""
    X, y = shop(300)

    def predictions():
        return quick(DeepGBMRegressor, beta=beta, epochs=1, refit=False).fit(X, y).predict(X)

    unspoilt = predictions()
    if source == "made-up targets":
        answer = DeepGBMModel.teacher_scores
        monkeypatch.setattr(DeepGBMModel, "teacher_scores", lambda *given: -answer(*given))
    else:
        monkeypatch.setattr(source, lambda *given: -embed_rows(*given))
    assert np.array_equal(predictions(), unspoilt) == (beta == 0)


def test_without_validation_rows_the_stages_do_not_see_their_own_targets():
    X, y = table_with_repeated_ids(3000, seed=0)
    model = quick(DeepGBMRegressor, validation_fraction=0).fit(X, y)
    leaky = rmse(y, model.teacher_.predict(X))
    assert model.stages_.loc["teacher", "RMSE"] != pytest.approx(leaky, rel=1e-3)
    assert model.stages_.loc["teacher", "RMSE"] > 0.55  # the noise is 0.6


def test_made_up_rows_teach_what_few_real_rows_cannot():
    """The label is a step in two of twenty columns: easy for trees, and hard for a network."""
    X = np.random.default_rng(0).normal(size=(2300, 20))
    label = (X[:, 0] > 0.3) & (X[:, 1] < 0.8)

    def loss(made_up_rows):
        model = quick(DeepGBMClassifier, made_up_rows=made_up_rows, n_ramps=0, refit=False)
        model.fit(X[:300], label[:300])
        return log_loss(label[300:], model.predict_proba(X[300:])[:, 1])

    assert loss(3000) < 0.9 * loss(0)
