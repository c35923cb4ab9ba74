"""The update protocol, once for all the families."""

import copy
import pickle
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from numpy.testing import assert_allclose, assert_array_equal

from distill import CatNNRegressor, DeepGBMClassifier, DeepGBMRegressor
from gbcent import FactorizationClassifier, GBCENTClassifier, GBCENTRegressor
from tests.helpers import output, quick, target
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular import BrokenBatch, auc, log_loss, rmse
from tinygbm_lab.experiments import measure

REGRESSORS = [GBDTRegressor, DeepGBMRegressor, GBCENTRegressor]
CLASSIFIERS = [GBDTClassifier, DeepGBMClassifier, GBCENTClassifier]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(n, seed, change=None):
    """The sensor is empty, and there are three shops, unless the change says otherwise."""
    rng = np.random.default_rng(seed)
    item = rng.integers(20, size=n)
    X = pd.DataFrame({"item": [f"i{k}" for k in item], "shop": rng.choice(list("abc"), n)})
    X = X.assign(size=rng.normal(50, 10, n), idle=rng.normal(size=n), sensor=None)
    y = np.sin(item) + (X["size"].to_numpy() - 50) / 10 + rng.normal(0, 0.5, n)
    if change == "level":
        y += 2
    elif change == "items":
        y -= 2 * np.sin(item)
    elif change == "new items":
        X["item"] = "new " + X["item"]
    elif change == "new shop":
        X["shop"] = X["shop"].replace("a", "d")
        y += 2 * (X["shop"] == "d").to_numpy()
    elif change == "sensor":
        X["sensor"] = rng.random(n)
        y += 4 * (X["sensor"].to_numpy() - 0.5)
    return X, y


def rows(kind, n, seed, change=None):
    X, y = table(n, seed, change)
    return X, target(kind, y)


@cache
def _fitted(kind):
    longer = {"n_estimators": 60} if "GBDT" in kind.__name__ else {}
    slower = {"learning_rate": 0.003} if "Deep" in kind.__name__ else {}
    return quick(kind, **longer, **slower).fit(*rows(kind, 1500, 0))


def fitted(kind):
    return copy.deepcopy(_fitted(kind))


def error(model, change=None):
    return list(measure(model, rows(type(model), 1500, 1, change)).values())[-1]


def learn(model, X, y, size):
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size])
    return model


FAULTS = {
    "cents": (lambda X, y: (X, 100 * y), "unit"),
    "thousands": (lambda X, y: (X, y / 1000), "too small"),
    "filled in": (lambda X, y: (X, np.where(X["idle"] > 1, -9, y)), "exactly -9"),
    "zeros": (lambda X, y: (X, 0 * y), "far more often"),
    "ones": (lambda X, y: (X, np.append(y[:3], 0 * y[3:] + 1)), "far more often"),
    "no size": (lambda X, y: (X.assign(size=np.nan), y), "'size' is mostly empty"),
    "zero size": (lambda X, y: (X.assign(size=0), y), "'size' is stuck at 0"),
    "stuck size": (lambda X, y: (X.assign(size=99), y), "'size' is stuck at 99"),
    "millimetres": (lambda X, y: (X.assign(size=X["size"] * 1000), y), "'size' is far outside"),
    "no item": (lambda X, y: (X.assign(item=None), y), "'item' is mostly empty"),
    "unknown item": (lambda X, y: (X.assign(item="Unknown"), y), "'item' is mostly empty"),
}


def faults_of(kind):
    return list(FAULTS)[3:] if kind.is_classifier else list(FAULTS)


def machine_for(kind):
    X_probe, _ = table(30, 2, "new shop")

    class Stream(RuleBasedStateMachine):
        """Whatever else happens to the model, it equals a twin that only got the good rows once."""

        def __init__(self):
            super().__init__()
            self.model = fitted(kind)
            self.twin = fitted(kind)
            self.learnt = [rows(kind, 1500, 0)]
            self.seed = 100

        def new_rows(self, n, change=None):
            self.seed += 1
            return rows(kind, n, self.seed, change)

        @rule(
            n=st.sampled_from([1, 10, 100]),
            change=st.sampled_from([None, "new items", "new shop", "sensor"]),
            n_again=st.sampled_from([0, 1, 40]),
        )
        def update(self, n, change, n_again):
            X, y = self.new_rows(n, change)
            X_old, y_old = (part[:n_again] for part in self.learnt[-1])
            both = pd.concat([X_old, X]) if n_again else X
            self.model.partial_fit(both, np.append(y_old, y))
            self.twin.partial_fit(X, y)
            self.learnt.append((X, y))

        @rule(data=st.data())
        def send_again(self, data):
            X, y = data.draw(st.sampled_from(self.learnt))
            self.model.partial_fit(X[::-1], y[::-1])

        @rule(fault=st.sampled_from(faults_of(kind)))
        def send_a_broken_batch(self, fault):
            X, y = self.new_rows(300)
            X.loc[0, "shop"] = "only here"
            with pytest.raises(BrokenBatch):
                self.model.partial_fit(*FAULTS[fault][0](X, y))

        @rule()
        def be_interrupted_at_the_very_end(self):
            def step(model, its_rows):
                self.model.update_model(model, its_rows)
                raise KeyboardInterrupt

            X, y = self.new_rows(50, "sensor")
            with pytest.raises(KeyboardInterrupt):
                self.model.update_by(step, X.assign(item=X["item"] + "?"), y, None, force=False)

        @rule()
        def save_and_load(self):
            with tempfile.TemporaryDirectory() as folder:
                self.model.save(Path(folder, "m"))
                self.model = kind.load(Path(folder, "m"))

        @invariant()
        def equals_its_twin(self):
            assert_array_equal(output(self.model, X_probe), output(self.twin, X_probe))
            pd.testing.assert_frame_equal(self.model.updates_, self.twin.updates_)
            assert self.model.updates_["rows"].tolist() == [len(y) for _, y in self.learnt[1:]]

    return Stream


@pytest.mark.parametrize(
    "kind", [*REGRESSORS, *CLASSIFIERS, CatNNRegressor, FactorizationClassifier]
)
def test_any_history_leaves_the_model_that_its_good_rows_make(kind):
    run_state_machine_as_test(
        machine_for(kind), settings=settings(max_examples=4, stateful_step_count=12)
    )


@pytest.mark.parametrize("kind", REGRESSORS + CLASSIFIERS)
def test_a_refusal_names_its_cause_and_force_learns_the_batch(kind):
    model = fitted(kind)
    for spoil, cause in map(FAULTS.get, faults_of(kind)):
        with pytest.raises(BrokenBatch, match=cause):
            model.partial_fit(*spoil(*rows(kind, 300, 3)))
    for seed, force in ((3, True), (4, False)):  # what was forced is usual from then on
        X, y = rows(kind, 300, seed)
        model.partial_fit(X.assign(size=np.nan), y, force=force)
    assert model.updates_["rows"].tolist() == [300, 300]


@pytest.mark.parametrize("kind", REGRESSORS + CLASSIFIERS)
def test_a_fault_is_found_in_small_batches_too(kind):
    model = fitted(kind)
    X, y = rows(kind, 200, 3)
    with pytest.raises(BrokenBatch):
        learn(model, X, 0 * y, size=5)
    assert error(model) < 1.05 * error(fitted(kind))
    model.partial_fit(*rows(kind, 5, 4))  # and the next good batch is welcome


def test_odd_batches_that_are_sound_are_not_refused():
    model = fitted(GBDTRegressor)
    X, y = table(4000, 3)
    for chosen in (X["item"] == "i1", X["shop"] == "a", X["size"] > 65):
        model.partial_fit(X[chosen], y[chosen])
    X, y = table(200, 4)
    model.partial_fit(X.assign(size=70), y + (70 - X["size"]) / 10)  # constant, and true
    model.partial_fit(X.assign(idle=np.nan), y)  # dead, but of no use anyway
    assert len(model.updates_) == 5


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_few_wild_rows_are_left_out(kind):
    X, y = table(100, 3)
    with pytest.warns(UserWarning, match="3 of the 100 rows have targets that are wild"):
        model = fitted(kind).partial_fit(X, np.append([1e6, -50, 1e200], y[3:]))
    assert_array_equal(model.predict(X), fitted(kind).partial_fit(X[3:], y[3:]).predict(X))


@pytest.mark.parametrize("kind", REGRESSORS + CLASSIFIERS)
def test_good_rows_do_no_harm_however_they_are_cut_or_sorted(kind):
    errors = []
    for seed in (3, 4, 5):
        X, y = rows(kind, 600, seed)
        order = np.argsort(y)
        in_small_batches = learn(fitted(kind), X, y, 50)
        sorted_at_once = fitted(kind).partial_fit(X.iloc[order], y[order])
        errors.append([error(in_small_batches), error(sorted_at_once)])
    assert np.mean(errors, axis=0).max() < 1.02 * error(fitted(kind))


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("change", ["level", "items", "new items", "new shop", "sensor"])
def test_a_real_change_is_learnt_about_equally_in_small_and_large_batches(kind, change):
    X, y = table(1000, 3, change)
    small, large = (error(learn(fitted(kind), X, y, size), change) for size in (40, 1000))
    best = error(fitted(kind))
    frozen = error(fitted(kind), change)
    assert max(small, large) < best + 0.4 * (frozen - best)
    assert 0.85 < small / large < 1 / 0.85


def test_a_table_of_few_distinct_rows_learns_from_its_honest_repeats():
    def clicks(n, seed, chance_of_a):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"page": rng.choice(list("abc"), n)})
        return X, rng.random(n) < np.where(X["page"] == "a", chance_of_a, 0.3)

    model = quick(GBDTClassifier).fit(*clicks(500, 0, 0.2))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for seed in range(1, 9):
            model.partial_fit(*clicks(250, seed, 0.8))
    assert model.updates_["rows"].sum() == 2000
    assert model.predict_proba({"page": "a"})[0, 1] > 0.65


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_each_update_keeps_its_score_from_before_it_learnt(kind):
    model = fitted(kind)
    assert model.updates_.empty
    expected = []
    for change in (None, "items"):
        X, y = rows(kind, 300, 3, change)
        X["idle"] += len(expected)
        chances = model.predict_proba(X)[:, 1]
        expected.append([300, log_loss(y, chances), auc(y, chances)])
        model.partial_fit(X, y)
    assert list(model.updates_.index) == [1, 2] and list(model.updates_) == ["rows", "loss", "AUC"]
    assert_allclose(model.updates_, expected, rtol=1e-3)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_the_explanations_follow_the_updates(kind):
    X, y = table(600, 3, "sensor")
    model = fitted(kind).partial_fit(X.replace({"a": "d"}), y)
    terms = model.explain(X[:20])
    assert_allclose(terms.sum(axis=1), model.predict(X[:20]), atol=1e-4)
    assert rmse(terms.filter(like="sensor").sum(axis=1), 4 * (X["sensor"][:20] - 0.5)) < 0.7


def test_updating_a_teacher_leaves_its_deepgbm_alone():
    model = fitted(DeepGBMRegressor)
    before = pickle.dumps(model.model_.teacher.forest), model.memory_.scores[:]
    model.teacher_.partial_fit(*table(100, 3, "level"))
    assert (pickle.dumps(model.model_.teacher.forest), model.memory_.scores) == before


def test_wrong_times_are_refused_but_a_long_pause_is_not():
    def days(first, n, seed):
        X, y = table(n, seed)
        return X.assign(day=first + np.arange(n) / 4), y + (first + np.arange(n) / 4) / 30

    model = quick(GBDTRegressor, time="day").fit(*days(0, 1200, 0))
    X, y = days(300, 100, 1)
    for wrong in (30_000, -20_000):
        with pytest.raises(BrokenBatch, match="'day' is far from the earlier times"):
            model.partial_fit(X.assign(day=wrong), y)
    model.partial_fit(X.assign(day=np.where(X.index < 10, 30_000, X["day"])), y)
    model.partial_fit(*days(1000, 100, 2))
    assert model.updates_["rows"].tolist() == [90, 100]


def test_a_target_that_is_mostly_zero_is_refused_only_when_all_of_it_is():
    def claims(seed):
        X, y = table(1000, seed)
        return X, np.where(y > 1.5, y, 0) * (X["idle"].rank() % 2)

    model = quick(GBDTRegressor).fit(*claims(0)).partial_fit(*claims(1))
    with pytest.raises(BrokenBatch, match="far more often"):
        model.partial_fit(claims(2)[0], np.zeros(1000))


def test_a_gbdt_learns_a_class_that_its_first_rows_lacked():
    X, y = table(1550, 0)
    model = GBDTClassifier().partial_fit(X[:50], np.zeros(50, int), classes=[0, 1])
    learn(model, X[50:], (y[50:] > 1).astype(int), 100)
    assert abs(model.predict_proba(X)[:, 1].mean() - np.mean(y > 1)) < 0.05


def test_a_column_that_was_empty_may_hold_lists():
    X, y = table(300, 3)
    tags = [["new", "dear"] if k % 2 else ["new"] for k in range(300)]
    model = fitted(GBDTRegressor).partial_fit(X.assign(sensor=tags), y + 2 * (X.index % 2))
    cheap, dear = model.predict(X.iloc[[0, 0]].assign(sensor=tags[:2]))
    assert dear > cheap + 1
