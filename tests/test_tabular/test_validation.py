"""Groups, copies, class weights and the metric that decides when to stop."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from distill import DeepGBMClassifier
from tests.helpers import output, quick, shop, target
from tinygbm import GBDTClassifier, GBDTRegressor, tabular
from tinygbm.statistics import Targets
from tinygbm.tabular import Rows, hold_out, read_training_rows
from tinygbm.tabular.reading.groups import find_copies

X, y = shop()


@pytest.mark.parametrize("in_time_order", [False, True])
def test_no_group_is_parted(in_time_order):
    rng = np.random.default_rng(0)
    groups = rng.integers(100, size=1000)
    rows = Rows(np.zeros((1000, 1)), y=groups % 2.0, n_classes=2, groups=groups)
    rows.in_time_order = in_time_order
    split = hold_out(rows, 0.2, rng)
    assert 150 < len(split.valid) < 250 and not set(split.train.groups) & set(split.valid.groups)


@pytest.mark.parametrize("ordered", [False, True])
def test_no_row_sees_a_target_of_its_own_group(ordered):
    rng = np.random.default_rng(0)
    families = rng.integers(30, size=300)
    categories = rng.integers(4, size=300)
    targets = rng.normal(size=300)

    def means(values):
        blind = Targets(values[None], np.ones(300), False, np.random.default_rng(1), families)
        return blind.blind_means(categories, np.arange(300), ordered)[0]

    changed = means(targets + 5 * (families == 7))
    assert_array_equal(changed[families == 7], means(targets)[families == 7])
    assert (changed != means(targets)).any()


def test_copies_are_told_from_rows_that_are_equal_by_chance():
    def copies(X, y):
        return find_copies(read_training_rows(X, y)[1])

    assert copies(X, y) is None
    assert_array_equal(copies(pd.concat([X, X[:5]]), [*y, *y[:5]])[-5:], range(5))
    assert copies(pd.concat([X, X]), [*y, *-y]) is None  # each has an outcome of its own
    assert copies(X[["city"]], X["city"] == "Oslo") is None


def test_groups_and_copies_reach_every_estimator(kind, monkeypatch):
    splits = []
    fit_model = kind.fit_model
    monkeypatch.setattr(kind, "fit_model", lambda *a: splits.append(a[1]) or fit_model(*a))
    quick(kind, refit=False).fit(X, target(kind, y), groups=X["size"])
    quick(kind, refit=False).fit(pd.concat([X, X]), np.tile(target(kind, y), 2))
    for split, column in zip(splits, (0, 1), strict=True):
        assert not np.isin(split.valid.numbers[:, column], split.train.numbers[:, column]).any()


@pytest.mark.parametrize("kind", [GBDTClassifier, DeepGBMClassifier])
def test_class_weights_are_sample_weights_and_last_through_updates(kind, tmp_path):
    rare = y > np.quantile(y, 0.9)
    weights = np.where(rare, 0.5 / rare.mean(), 0.5 / (~rare).mean())
    by_rows = quick(kind).fit(X, rare, weights)
    quick(kind, class_weight="balanced").fit(X, rare).save(tmp_path / "m")
    balanced = kind.load(tmp_path / "m")
    assert_allclose(balanced.predict_proba(X), by_rows.predict_proba(X), atol=1e-3)
    assert balanced.predict(X).sum() > quick(kind).fit(X, rare).predict(X).sum()
    assert_allclose(balanced.read_labelled(X[:50], rare[:50]).weights, weights[:50])

    by_dict = quick(kind, class_weight={True: 3}).fit(X, rare)
    assert_array_equal(by_dict.class_weights_, [1, 3])


def test_the_metric_decides_when_to_stop(kind):
    """It is best at the second step, whatever the loss does."""
    calls = []

    def metric(y, prediction):
        calls.append(len(y))
        return [0, 9, 5, 1][len(calls) - 1] if len(calls) <= 4 else 7

    if getattr(quick(kind), "variant", "") in ("deepgbm", "gbdt_ce"):  # they stop twice
        name = "auc" if kind.is_classifier else "mae"
        assert quick(kind, eval_metric=name).fit(X, target(kind, y)).history_["valid_score"].any()
        return
    model = quick(kind, eval_metric=metric).fit(X, target(kind, y))
    assert model.history_["valid_score"].tolist()[:3] == [5, 1, 7]
    limit = {"n_estimators": 2} if hasattr(model, "n_estimators") else {"epochs": 2}
    calls.clear()
    shorter = quick(kind, eval_metric=metric, refit=False, **limit).fit(X, target(kind, y))
    calls.clear()
    longer = quick(kind, eval_metric=metric, refit=False).fit(X, target(kind, y))
    assert_array_equal(output(longer, X), output(shorter, X))


@pytest.mark.parametrize(
    ("name", "function", "n_classes"),
    [
        ("auc", metrics.roc_auc_score, 2),
        ("average_precision", metrics.average_precision_score, 2),
        ("log_loss", metrics.log_loss, 3),
        ("mae", metrics.mean_absolute_error, 0),
        ("r2", metrics.r2_score, 0),
    ],
)
def test_a_named_metric_is_scikit_learns_on_a_weighted_eval_set(name, function, n_classes):
    kind = GBDTClassifier if n_classes else GBDTRegressor
    labels = pd.qcut(y, n_classes, labels=False) if n_classes else y
    weights = np.random.default_rng(0).uniform(0, 2, 200)
    held = (X[400:], labels[400:])
    named = quick(kind, eval_metric=name).fit(X[:400], labels[:400], eval_set=(*held, weights))
    own = quick(kind, eval_metric=function)
    own.fit(X[:400], labels[:400], eval_set=[held], eval_sample_weight=[weights])
    assert_allclose(named.history_["valid_score"], own.history_["valid_score"], rtol=1e-6)
    assert named.n_estimators_ == own.n_estimators_ > 5


def test_average_precision_counts_ties_together():
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(2, size=99), rng.integers(5, size=99)
    expected = metrics.average_precision_score(labels, scores)
    assert_allclose(tabular.average_precision(labels, scores), expected)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: GBDTRegressor(eval_metric="auc").fit(X, y), "not for a number"),
        (lambda: GBDTRegressor(eval_metric=lambda y, p: 1).fit(X, y), "gives 1.0 for good"),
        (lambda: GBDTRegressor().fit(X, y, groups=[1]), "each of the 600 rows"),
        (lambda: GBDTClassifier(class_weight={"yes": 2}).fit(X, y > 0), r"names \['yes'\]"),
        (lambda: GBDTClassifier(iterations=5), "here it is called n_estimators"),
        (lambda: GBDTClassifier().set_params(cat_features=[]), "called categorical"),
        (lambda: GBDTClassifier(reg_alpha=1), "none that stands for it"),
        (lambda: DeepGBMClassifier(depth=5), "teacher, a GBDT, as max_depth"),
        (
            lambda: GBDTRegressor(num_leaves=2**15, min_child_samples=1, colsample_bytree=1).fit(
                np.random.default_rng(0).random((9000, 200)), np.arange(9000)
            ),
            "num_leaves=32,768 needs",
        ),
    ],
)
def test_a_mistake_names_its_cause(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


def test_habits_from_other_libraries_work(tmp_path, capsys):
    def fitted():
        seed = np.random.RandomState(3)
        return quick(DeepGBMClassifier, random_state=seed, verbose=-1).fit(X, y > 0)

    assert_array_equal(fitted().predict_proba(X), fitted().predict_proba(X))
    fitted().save(tmp_path / "m")
    assert len(DeepGBMClassifier.load(tmp_path / "m").partial_fit(X, y > 1).updates_) == 1
    assert capsys.readouterr().err == ""

    with sklearn.config_context(enable_metadata_routing=True):
        model = quick(GBDTClassifier).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(OneHotEncoder(), model.set_score_request(sample_weight=True))
        search = GridSearchCV(pipeline, {"gbdtclassifier__num_leaves": [4]}, error_score="raise")
        search.fit(X[["city"]], X["city"] < "L", sample_weight=np.ones(len(X)))
    assert search.best_score_ == 1
    search.best_estimator_[-1].save(tmp_path / "m")
