"""The published settings, and what a fitted DeepGBM shows of itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from distill import CatNNClassifier, DeepGBMClassifier, DeepGBMRegressor
from distill.groups import by_importance, by_similarity
from distill.published import TABLES_6_AND_7
from tests.helpers import quick, shop
from tinygbm.tabular import auc, log_loss

(X, y), (X_new, y_new) = shop(1500), shop(seed=1)


@pytest.fixture(scope="module")
def model():
    return quick(DeepGBMClassifier, n_groups=3).fit(X, y > 0, eval_set=(X_new, y_new > 0))


def test_paper_has_the_rows_of_tables_6_and_7():
    models = [DeepGBMClassifier.paper(name).get_params() for name in TABLES_6_AND_7]
    rows = {
        "teacher__n_estimators": [200, 200, 200, 100, 100, 100, 100],
        "teacher__learning_rate": [0.15, 0.15, 0.15, 0.1, 0.1, 0.1, 0.15],
        "teacher__num_leaves": [128, 128, 128, 64, 64, 64, 64],
        "batch_size": [512, 4096, 1024, 512, 128, 128, 128],
        "epochs": [45, 35, 40, 20, 20, 40, 40],
        "n_groups": [20, 20, 20, 5, 10, 10, 10],
        "n_top_features": [128, 128, 128, 128, 64, 64, 64],
        "catnn_hidden": [(n, n) for n in (32, 32, 64, 16, 16, 16, 32)],
        "beta_decay_epochs": [2, 3, 2, 2, 2, 2, 10],
        "beta_decay": [0.7, 0.9, 0.9, 0.7, 0.7, 0.7, 0.7],
        "refit": [False] * 7,
    }
    assert {key: [params[key] for params in models] for key in rows} == rows
    assert CatNNClassifier.paper("Malware", "pnn").hidden == (64, 64, 64)
    with pytest.raises(ValueError, match="zillow"):
        DeepGBMClassifier.paper("flights")


def test_the_published_method_learns():
    fitted = DeepGBMRegressor.paper(
        "automl-1", batch_size=64, epochs=6, teacher__n_estimators=20
    ).fit(X, y)
    assert fitted.score(X_new, y_new) > 0.85 and len(fitted.groups_) == 5


def test_the_stages_are_scored_on_the_validation_rows(model):
    stages = model.stages_
    assert list(stages.index) == [
        "teacher",
        "leaf embeddings",
        "group 0",
        "group 1",
        "group 2",
        "whole model",
    ]
    for stage, fitted in (("teacher", model.teacher_), ("whole model", model)):
        p = fitted.predict_proba(X_new)[:, 1]
        assert_allclose(
            stages.loc[stage, ["loss", "AUC"]],
            [log_loss(y_new > 0, p), auc(y_new > 0, p)],
            rtol=1e-4,
        )
    assert stages.loc["leaf embeddings", "fidelity"] > 0.97 and (stages["fidelity"] > 0.3).all()
    assert_allclose(
        model.history_["valid_score"][model.history_["valid_loss"][-4:].idxmin()],
        stages["AUC"].iloc[-1],
    )


def test_a_student_that_has_not_learnt_shows_it():
    stages = quick(DeepGBMRegressor, learning_rate=1e-6, variant="gbdt2nn").fit(X, y).stages_
    assert stages.loc["group 0", "fidelity"] < 0.5  # an untrained network is right only by chance
    assert stages["RMSE"].iloc[-1] > 2 * stages["RMSE"].iloc[0]


def test_the_trace_follows_the_equations(model):
    t = model.trace(X_new)
    assert_allclose(t["y_cat"], t["y_fm"] + t["y_deep"])
    assert_allclose(t["raw"], t["w"][0] * t["y_gbdt2nn"] + t["w"][1] * t["y_cat"], atol=1e-5)
    assert_allclose(t["y_hat"], model.predict_proba(X_new)[:, 1], atol=1e-6)
    assert_array_equal(t["leaves"], model.teacher_.apply(X_new))
    assert_allclose(
        t["y_gbdt"] - t["tree_sums"].sum(1), t["y_gbdt2nn"] - t["y_groups"].sum(1), atol=1e-5
    )
    assert t["leaf_embeddings"].shape == t["predicted_embeddings"].shape == (600, 3, 8)
    assert np.corrcoef(t["leaf_embeddings"].ravel(), t["predicted_embeddings"].ravel())[0, 1] > 0.8


def test_groups_name_their_trees_and_the_features_that_those_split_on(model):
    nodes = model.teacher_.trees_to_dataframe()
    assert sorted(t for group in model.groups_ for t in group.trees) == sorted(set(nodes["tree"]))
    for trees, features in model.groups_:
        assert (
            features
            == nodes[nodes["tree"].isin(trees)]
            .groupby("feature")["gain"]
            .sum()
            .nlargest(99)
            .index.tolist()
        )


def test_a_model_of_many_classes_has_one_inside():
    fitted = quick(DeepGBMClassifier, variant="gbdt+catnn").fit(X, np.digitize(y, [-1, 1]))
    assert fitted.stages_.loc[2].index.tolist() == ["teacher", "whole model"]
    assert fitted.groups_ == []
    assert "y_groups" not in fitted.trace(X_new)
    assert fitted.teacher_.predict_proba(X_new).shape == (len(X_new), 3)


def test_the_other_groupings():
    gains = np.array([[9.0, 0], [0, 8], [2, 0.1], [0.1, 1]])
    assert [trees.tolist() for trees in by_importance(gains, 2)] == [[0, 1], [2, 3]]
    assert [trees.tolist() for trees in by_similarity(gains, 2)] == [[0, 2], [1, 3]]
    assert (
        len(quick(DeepGBMRegressor, grouping="similarity", n_groups=2, epochs=1).fit(X, y).groups_)
        == 2
    )
