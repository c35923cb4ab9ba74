import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from distill import DeepGBMRegressor
from tests.helpers import quick, shop, target
from tinygbm import tabular

# docs/estimators.md lists these too.
EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": (
        "a repeated row counts twice in bins, leaf sizes and batches"
    ),
    "check_sample_weight_equivalence_on_sparse_data": "the same, for a sparse matrix",
}
EXEMPT_NETWORKS = {
    "check_methods_sample_order_invariance": (
        "float32 matrix products round differently at different row positions"
    ),
    "check_methods_subset_invariance": "the same, for a row alone and in a batch",
}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator(kind, monkeypatch):
    monkeypatch.setattr("distill.leaf_embedding.STEPS", 8)
    trees = "GBDT" in kind.__name__
    estimator = quick(kind) if trees else quick(kind, batch_size=None, epochs=8)
    if hasattr(estimator, "teacher"):
        estimator.set_params(refit=False, teacher__n_estimators=8, made_up_rows=50)
    results = check_estimator(
        estimator, expected_failed_checks=EXEMPT | ({} if trees else EXEMPT_NETWORKS), on_fail=None
    )
    assert {
        result["check_name"]: result["exception"]
        for result in results
        if result["status"] == "failed"
    } == {}
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_grid_search_over_a_pipeline(kind):
    X, y = shop()
    pipeline = make_pipeline(quick(kind))
    search = GridSearchCV(
        pipeline, {f"{kind.__name__.lower()}__random_state": [1, 2]}, cv=2, error_score="raise"
    )
    assert (
        len(set(search.fit(X, target(kind, y)).cv_results_["mean_test_score"])) == 2
        and search.best_score_ > 0.6
    )


def test_the_teachers_parameters_can_be_searched():
    model = quick(DeepGBMRegressor).set_params(teacher__num_leaves=5)
    assert model.teacher.num_leaves == model.get_params()["teacher__num_leaves"] == 5


def test_metrics_agree():
    rng = np.random.default_rng(0)
    y, p = rng.integers(2, size=200), rng.integers(1, 10, size=200) / 10
    assert_allclose(tabular.auc(y, p), metrics.roc_auc_score(y, p))
    assert_allclose(tabular.log_loss(y, p), metrics.log_loss(y, p))
    assert_allclose(tabular.rmse(y, p), metrics.root_mean_squared_error(y, p))
