"""A student's own estimator, layer or loss: it trains, and it can be saved."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nn
from distill import DeepGBMClassifier, DeepGBMRegressor
from distill.fit import DeepGBMSettings, fit_deepgbm, update
from gbcent import GBCENTRegressor
from gbcent.fit import GBCENTSettings, fit_gbcent
from tests.helpers import QUICK, output, quick, run_python, shop, target
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.fit import GBDTSettings, fit_gbdt
from tinygbm.tabular import Run, fit_and_refit, hold_out, read_training_rows, rmse
from tinygbm_lab.models import load_model

X, y = shop()
X_new, y_new = shop(100, seed=1)
TRAINING = {"epochs": 4, "batch_size": 32, "learning_rate": 0.01, "id_prior": 3}
TEACHER = GBDTSettings(n_estimators=20, learning_rate=0.3)


class Swish(nn.Layer):
    def __init__(self, width):
        self.b = nn.Parameter(np.ones(width, np.float32))

    def forward(self, x, rng=None):
        gate = 0.5 + 0.5 * np.tanh(0.5 * self.b.value * x)
        return x * gate, (x, gate)

    def backward(self, d_out, cache):
        x, gate = cache
        d_inner = d_out * x * gate * (1 - gate)
        self.b.grad = (d_inner * x).sum(axis=0)
        return d_out * gate + d_inner * self.b.value


def swish_student(widths, rng):
    first = nn.MLP([widths[0], 16, 16], rng, batch_norm=True)
    return nn.Sequential(first, Swish(16), nn.Dense(16, widths[-1], rng))


class Expectile(nn.Loss):
    """A squared loss in which predicting too little costs more."""

    def __init__(self, level):
        self.level = level

    def value(self, y, raw):
        return np.where(raw < y, self.level, 1 - self.level) * (raw - y) ** 2

    def gradient(self, y, raw):
        return 2 * np.where(raw < y, self.level, 1 - self.level) * (raw - y)


def saved_and_loaded(model, folder):
    model.save(folder / "m.tgbm")
    return type(model).load(folder / "m.tgbm")


def assert_same_now_and_after_an_update(one, other):
    assert_array_equal(output(one, X_new), output(other, X_new))
    for model in (one, other):
        model.partial_fit(X_new, target(model, y_new))
    assert_array_equal(output(one, X_new), output(other, X_new))


def test_a_subclass_of_any_estimator_is_saved(kind, tmp_path):
    class Mine(kind):
        pass

    mine = Mine(**QUICK[kind]).fit(X, target(kind, y))
    loaded = saved_and_loaded(mine, tmp_path)
    assert type(loaded) is Mine and repr(loaded) == repr(mine)
    assert_array_equal(output(loaded, X_new), output(mine, X_new))

    with pytest.warns(UserWarning, match="saved by the subclass Mine"):
        assert_array_equal(output(kind.load(tmp_path / "m.tgbm"), X_new), output(mine, X_new))


def test_a_subclass_keeps_its_own_parameters_and_attributes(tmp_path):
    @dataclass(kw_only=True, eq=False, repr=False)
    class Clipped(GBDTRegressor):
        share: float = 0.1

        def fit(self, X, y):
            self.limits_ = np.quantile(y, [self.share, 1 - self.share])
            return super().fit(X, y)

        def predict(self, X):
            return super().predict(X).clip(*self.limits_)

    class Small(GBDTRegressor):
        def __init__(self, size):
            super().__init__(n_estimators=size, num_leaves=3)
            self.size = size

    for model in (Clipped(share=0.3, n_estimators=10).fit(X, y), Small(5).fit(X, y)):
        model.save(tmp_path / "m")
        loaded = load_model(tmp_path / "m")
        assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
        assert_array_equal(loaded.predict(X_new), model.predict(X_new))

    model.scaler_ = object()
    with pytest.raises(TypeError, match="cannot save the attribute scaler_"):
        model.save(tmp_path / "m")


def test_the_plain_function_is_what_the_estimator_calls():
    estimator = quick(GBDTClassifier).fit(X, y > 0)
    reader, rows = read_training_rows(X, y > 0, classes=[False, True])
    run = Run(seed=0)
    split = hold_out(rows, 0.1, run.rng, refit=True)
    model, _ = fit_and_refit(fit_gbdt, split, estimator.settings(split), run)
    assert_array_equal(model.scores(reader.read(X_new))[0], estimator.decision_function(X_new))
    assert len(run.history) == len(estimator.history_)


def test_an_own_layer_and_loss_go_through_fit_deepgbm_and_into_a_file(tmp_path):
    reader, rows = read_training_rows(X, y)
    settings = DeepGBMSettings(
        teacher=TEACHER, **TRAINING, make_student=swish_student, loss=Expectile(0.95), beta=0
    )
    model = fit_deepgbm(rows, None, settings, Run())
    learnt = [
        layer.b.value for layer in model.network.layers_within().values() if type(layer) is Swish
    ]
    assert len(learnt) == 2 and all((b != 1).any() for b in learnt)
    assert np.mean(model.scores(reader.read(X_new))[0] > y_new) > 0.7

    update(model, rows, settings, np.random.default_rng(0))
    estimator = DeepGBMRegressor().adopt(model, reader)
    assert_same_now_and_after_an_update(estimator, saved_and_loaded(estimator, tmp_path))

    message = run_python(
        f"""
        from tinygbm_lab.models import load_model
        try:
            load_model({str(tmp_path / "m.tgbm")!r})
        except ValueError as error:
            print(error)
        """
    )
    assert "define or import that class" in message and "Swish" in message


def test_a_subclass_can_change_a_part(tmp_path):
    class WithPlainFM(DeepGBMClassifier):
        def settings(self, split):
            def plain_fm(n_ids, n_fields, dim, hidden, rng):
                return nn.FM(n_ids, dim, rng)

            return replace(super().settings(split), make_catnn=plain_fm)

    mine = WithPlainFM(**QUICK[DeepGBMClassifier]).fit(X, y > 0)
    assert len(mine.model_.network.catnn.terms) == 1 and "y_deep" not in mine.trace(X_new)
    assert_same_now_and_after_an_update(mine, saved_and_loaded(mine, tmp_path))


def test_an_own_factor_term_goes_through_fit_gbcent(tmp_path):
    def deep_cat_e(n_ids, n_factors, user_fields, item_fields, rng):
        term = nn.Sequential(nn.Flatten(), Swish(2 * n_factors), nn.Dense(2 * n_factors, 1, rng))
        return nn.FM(n_ids, n_factors, rng, terms=[term])

    reader, rows = read_training_rows(X, y)
    model = fit_gbcent(rows, None, GBCENTSettings(make_cat_e=deep_cat_e, **TRAINING), Run())
    estimator = GBCENTRegressor().adopt(model, reader)
    assert rmse(y_new, estimator.predict(X_new)) < 0.5 * y_new.std()
    assert_allclose(estimator.explain(X_new).sum(axis=1), estimator.predict(X_new), atol=1e-5)
    with pytest.raises(ValueError, match="library's factor term"):
        estimator.recommend(X_new[["city"]], X_new.drop(columns="city"))
    assert_same_now_and_after_an_update(estimator, saved_and_loaded(estimator, tmp_path))


def column_of_scores(n_ids, n_fields, dim, hidden, rng):
    return nn.Sequential(
        nn.Embedding(n_ids, dim, rng), nn.Flatten(), nn.Dense(n_fields * dim, 1, rng)
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"loss": nn.LogisticLoss()}, "link 'identity'"),
        ({"make_catnn": column_of_scores}, "one score for each row"),
    ],
)
def test_a_part_that_does_not_fit_is_named(changes, cause):
    _, rows = read_training_rows(X, y)
    with pytest.raises(ValueError, match=cause):
        fit_deepgbm(rows, None, DeepGBMSettings(teacher=TEACHER, **changes), Run())


def test_a_model_is_adopted_only_by_an_estimator_that_suits_it():
    reader, rows = read_training_rows(X, y > 0, classes=[False, True])
    model, _ = fit_gbdt(rows, None, TEACHER, Run())
    with pytest.raises(ValueError, match="needs a classifier"):
        GBDTRegressor().adopt(model, reader)
    with pytest.raises(ValueError, match="needs its classes"):
        GBDTClassifier().adopt(model, reader)
    with pytest.raises(ValueError, match="3 classes"):
        GBDTClassifier().adopt(model, reader, classes=[0, 1, 2])
    with pytest.raises(TypeError, match="DeepGBMModel"):
        DeepGBMClassifier().adopt(model, reader, classes=[False, True])


def test_a_teacher_can_be_saved_alone(tmp_path):
    teacher = quick(DeepGBMRegressor).fit(X, y).teacher_
    assert_array_equal(saved_and_loaded(teacher, tmp_path).predict(X_new), teacher.predict(X_new))


class Sized(GBDTRegressor):
    def __init__(self, size=3):
        super().__init__(n_estimators=size)
        self.size = size


def test_a_teacher_may_have_a_constructor_of_its_own(tmp_path):
    student = DeepGBMRegressor(teacher=Sized(4), epochs=1).fit(X, y)
    student = saved_and_loaded(student, tmp_path)
    assert type(student.teacher_) is Sized and student.teacher_.size == 4


@pytest.mark.parametrize("value", [Counter("aab"), pd.Series({"a": 5.0}), np.poly1d([2, 1]), len])
def test_fitted_state_that_would_come_back_changed_is_refused_at_once(value, tmp_path):
    model = Sized().fit(X, y)
    model.extra_ = value
    with pytest.raises(TypeError, match="cannot save the attribute extra_"):
        model.save(tmp_path / "m")


def test_an_argument_that_loading_would_lack_is_named_at_once(tmp_path):
    class Forgetful(GBDTRegressor):
        def __init__(self, size):
            super().__init__(n_estimators=size)

    with pytest.raises(TypeError, match=r"keep it as self\.size"):
        Forgetful(3).fit(X, y).save(tmp_path / "m")


def test_renamed_labels_and_an_attribute_that_hides_a_method_are_kept(tmp_path):
    model = quick(GBDTClassifier).fit(X, np.digitize(y, [-1, 1]))
    model.classes_ = np.array(["far", "near", "far"])
    model.settings = {"note": 1}
    with pytest.warns(UserWarning, match="now own_settings"):
        loaded = saved_and_loaded(model, tmp_path)
    assert loaded.own_settings == {"note": 1}
    assert_array_equal(loaded.predict(X_new), model.predict(X_new))


def test_of_two_layers_with_one_name_the_right_one_is_loaded(tmp_path):
    @dataclass(frozen=True)
    class Frozen(nn.SquaredLoss):
        level: float

    class Scalar(nn.Layer):
        def __init__(self):
            self.a = nn.Parameter(np.ones((), np.float32))

        def forward(self, x, rng=None):
            return self.a.value * x, x

        def backward(self, d_out, x):
            self.a.grad = np.array((d_out * x).sum())
            return self.a.value * d_out

    def student(widths, rng):
        return nn.Sequential(nn.MLP(widths, rng), Scalar())

    namesake = type("Scalar", (nn.ReLU,), {"__module__": "somebody_else"})
    reader, rows = read_training_rows(X, y)
    settings = DeepGBMSettings(teacher=TEACHER, **TRAINING, make_student=student, loss=Frozen(0.5))
    estimator = DeepGBMRegressor().adopt(fit_deepgbm(rows, None, settings, Run()), reader)
    loaded = saved_and_loaded(estimator, tmp_path)
    assert not any(
        type(layer) is namesake for layer in loaded.model_.network.layers_within().values()
    )
    assert_same_now_and_after_an_update(estimator, loaded)


def test_settings_that_cannot_work_are_named():
    _, rows = read_training_rows(X, y)
    with pytest.raises(ValueError, match=r"loss must be a tinygbm\.Loss"):
        fit_gbdt(rows, None, GBDTSettings(loss=nn.SquaredLoss()), Run())
    with pytest.raises(ValueError, match="both user_fields and item_fields"):
        GBCENTSettings(user_fields=[0])
