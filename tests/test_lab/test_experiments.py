import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from distill import CatNNRegressor
from tests.helpers import quick, shop
from tinygbm import GBDTRegressor
from tinygbm_lab.experiments import compare, compare_online, measure, score_periods
from tinygbm_lab.plots import curves_figure, online_figure

X, y = shop()
MODELS = {"trees $": quick(GBDTRegressor), "network $_$": quick(CatNNRegressor)}


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_the_measures_are_scikit_learns(cuts):
    labels = np.array(list("abc"))[np.digitize(y, cuts)]
    model = LogisticRegression().fit(X[["size"]], labels)
    p, found = model.predict_proba(X[["size"]]), measure(model, (X[["size"]], labels))
    first = roc_auc_score(labels, p[:, 1]) if len(cuts) == 1 else model.score(X[["size"]], labels)
    assert list(found.values()) == pytest.approx([first, log_loss(labels, p)])


def test_each_period_is_scored_before_it_is_learnt():
    class Counter(list):
        def partial_fit(self, X, y):
            self.append(y)

    periods = {"a": (None, 1), "b": (None, 10), "c": (None, 100)}
    for learn, expected in ((False, [0, 0, 0]), (True, [0, 1, 11])):
        assert (
            score_periods(Counter(), periods, learn, lambda model, _: sum(model))[0].tolist()
            == expected
        )


def test_compare_fits_a_copy_for_each_seed(tmp_path):
    result = compare(MODELS, (X, y), shop(seed=1), seeds=[3, 4])
    alone = quick(CatNNRegressor, random_state=4).fit(X, y)
    assert result.runs.loc[("network $_$", 4), "RMSE"] == measure(alone, shop(seed=1))["RMSE"]
    assert (result.summary()["RMSE", "std"] > 0).all() and not MODELS[
        "trees $"
    ].__sklearn_is_fitted__()
    assert (
        list(result.curves) == ["network $_$"]
        and result.curves.iloc[-1, 0] < result.curves.iloc[0, 0]
    )
    curves_figure(result.curves, "RMSE", "$_$", {"trees": 0.5}).savefig(tmp_path / "a.png")


def test_updates_follow_a_shift_that_frozen_models_miss(tmp_path):
    periods = {k: (X, y + 2 * (k > 0) + 0.001 * k) for k in range(6)}  # no row comes twice
    scores = compare_online(MODELS, periods)["RMSE"]
    assert [name.split(", ")[1] for name in scores] == [
        "frozen",
        "leaves refitted",
        "frozen",
        "updated",
    ]
    first, last = scores.to_numpy()[[0, -1]]
    assert (first[0::2] == first[1::2]).all() and (last[1::2] < 0.7 * last[0::2]).all()
    online_figure(scores, "RMSE", "$_$").savefig(tmp_path / "a.png")
