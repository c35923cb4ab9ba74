"""What every estimator promises about its state."""

import copy
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from tests.helpers import QUICK, is_classifier, output, quick, shop, target

X, y = shop()
X_later, y_later = shop(300, seed=2)
X_later["city"] = X_later["city"].replace("Cork", "Lyon")
online = pytest.mark.parametrize("kind", [kind for kind in QUICK if hasattr(kind, "partial_fit")])


def test_a_second_fit_starts_afresh_and_a_failed_one_changes_nothing(kind, model):
    again = quick(kind).fit(X_later[["city"]], target(kind, y_later)).fit(X, target(kind, y))
    assert_array_equal(output(again, X), output(model, X))
    with pytest.raises(ValueError):
        again.fit(X_later, target(kind, y_later), eval_set=(X[["size"]], y))
    assert_array_equal(output(again, X), output(model, X))


def test_predicting_changes_nothing_and_a_row_scores_the_same_alone(kind, model):
    output(model, X[:1])  # the first call works out a few things that it keeps
    before, frame = pickle.dumps(model), X_later.copy()
    together = output(model, frame)
    alone = np.concatenate([output(model, frame[i : i + 1]) for i in range(10)])
    assert_allclose(alone, together[:10], rtol=0, atol=0 if "GBDT" in kind.__name__ else 1e-5)
    assert pickle.dumps(model) == before
    pd.testing.assert_frame_equal(frame, X_later)


def test_the_best_step_is_kept_also_after_loading(kind, tmp_path):
    noisy = target(kind, y + 3 * np.random.default_rng(0).normal(size=600))
    settings = (
        {"learning_rate": 0.9}
        if "GBDT" in kind.__name__
        else {"epochs": 12, "patience": None, "id_prior": 0}
    )
    settings |= {"variant": "cat_e"} if kind.__name__.startswith("GBCENT") else {}
    quick(kind, **settings).fit(X[:200], noisy[:200], eval_set=(X[200:], noisy[200:])).save(
        tmp_path / "m"
    )
    model = kind.load(tmp_path / "m")
    history = model.history_
    losses = history["valid_loss"][history["stage"] == history["stage"].iloc[-1]]
    scores = output(model, X[200:])
    found = (
        log_loss(noisy[200:], scores)
        if is_classifier(kind)
        else 0.5 * np.mean((scores - noisy[200:]) ** 2)
    )
    assert losses.min() < losses.iloc[-1]
    assert_allclose(found, losses.min(), rtol=1e-5)


def test_refit_learns_the_held_out_tail_and_leaves_the_history(kind, fit):
    frame = pd.DataFrame({"id": ["a", "b"] * 270 + ["a", "b", "late"] * 20})
    signs = np.where(frame["id"] == "a", -1.0, 1)
    with_refit, without = (
        fit(frame, signs, validation="tail", refit=refit) for refit in (True, False)
    )
    pd.testing.assert_frame_equal(with_refit.history_, without.history_)
    probe = pd.DataFrame({"id": ["late", "never", "a"]})
    assert_allclose(*without.raw_scores(probe)[0, :2], atol=1e-5)
    assert not np.allclose(*with_refit.raw_scores(probe)[0, :2], atol=1e-3)


def test_saving_and_pickling_keep_everything(kind, model, tmp_path):
    model.save(tmp_path / "m.tgbm")
    for other in (kind.load(str(tmp_path / "m.tgbm")), pickle.loads(pickle.dumps(model))):
        assert_array_equal(output(other, X_later), output(model, X_later))
        assert repr(other) == repr(model)
        pd.testing.assert_frame_equal(other.history_, model.history_)


def test_parameters_in_numpy_and_pandas_containers_save(kind, fit, tmp_path):
    fit(X, y, categorical=X.columns[2:3], random_state=np.int64(3)).save(tmp_path / "m")
    assert kind.load(tmp_path / "m").categorical == ["size"]


def test_unusable_files_are_refused(kind, model, tmp_path):
    model.save(tmp_path / "m")
    (tmp_path / "cut").write_bytes((tmp_path / "m").read_bytes()[:-40])
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "tinygbm", "version": 99}))
    other = next(other for other in QUICK if other is not kind)
    for reader, name, cause in [
        (kind, "cut", "damaged"),
        (kind, "newer", "version 99"),
        (other, "m", kind.__name__),
    ]:
        with pytest.raises(ValueError, match=cause):
            reader.load(tmp_path / name)


def test_a_failed_save_leaves_the_old_file(kind, model, tmp_path, monkeypatch):
    def full_disk(*args, **kwargs):
        raise OSError("no space left")

    (tmp_path / "m").write_bytes(b"old")
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="no space"):
        model.save(tmp_path / "m")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_an_unfitted_model_says_so(kind):
    with pytest.raises(ValueError, match="not fitted"):
        kind().predict(X)


def test_progress_goes_to_standard_error_only_when_asked(fit, capsys):
    fit(X, y)
    assert capsys.readouterr() == ("", "")
    fit(X, y, verbose=True)
    out, err = capsys.readouterr()
    assert out == "" and "refit" in err


@online
def test_an_update_gives_new_ids_rows_and_keeps_the_old_ones(kind, model):
    updated, probe = (
        copy.deepcopy(model),
        X[:3].assign(city=["Lyon", "Nowhere", "Oslo"], size=1, price=-0.7, shelf="a"),
    )
    for seed in range(3, 9):
        X_new, y_new = shop(300, seed)
        updated.partial_fit(X_new.replace({"Cork": "Lyon"}), target(kind, y_new))
    before, after = (np.reshape(output(m, probe), (3, -1))[:, -1] for m in (model, updated))
    assert_allclose(before[0], before[1], atol=1e-6)
    assert after[0] > after[1] + 0.01  # Lyon's targets are high

    if "GBDT" in kind.__name__:
        return
    old, new = model.model_, updated.model_
    assert (new.scale.center, new.scale.spread) == (old.scale.center, old.scale.spread)
    old, new = old.columns, new.columns
    assert new.n_used >= old.n_used + 1
    for old_rows, new_rows in zip(old.table_rows, new.table_rows, strict=True):
        assert_array_equal(new_rows[: len(old_rows)][old_rows >= 0], old_rows[old_rows >= 0])
    assert_array_equal(new.edges, old.edges)


@online
def test_ids_stop_growing_at_their_limit(kind, model):
    updated, labels = copy.deepcopy(model).set_params(max_ids=20), target(kind, y_later)
    for batch in range(2):
        with pytest.warns(UserWarning, match="'city' has reached max_ids=20"):
            updated.partial_fit(X_later.assign(city=[f"{batch} {i}" for i in range(300)]), labels)
        assert len(updated.reader_.categorical["city"].ids) == 20
    assert np.isfinite(output(updated, X_later)).all()
    if "GBDT" in kind.__name__:
        assert len(updated.model_.newcomers.keys) < 20
    else:
        assert updated.model_.columns.n_used < model.model_.columns.n_used + 20


@online
def test_small_and_one_sided_updates_do_not_wreck_the_model(kind, model):
    updated, high = copy.deepcopy(model), y_later > 0
    for rows in [np.flatnonzero(high)[3:33], [0], [1], [2, 3]]:
        updated.partial_fit(X_later.iloc[rows], target(kind, y_later)[rows])
    assert updated.score(X, target(kind, y)) > model.score(X, target(kind, y)) - 0.03


@online
def test_a_first_update_is_a_fit_and_may_name_absent_classes(kind, model):
    assert_array_equal(output(quick(kind).partial_fit(X, target(kind, y)), X), output(model, X))
    if is_classifier(kind):
        streaming = quick(kind).partial_fit(X, np.where(y > 0, "b", "a"), classes=["a", "b", "c"])
        assert streaming.partial_fit(X[:5], ["c"] * 5).predict_proba(X).shape == (600, 3)
        with pytest.raises(ValueError, match="'d'"):
            streaming.partial_fit(X[:5], ["d"] * 5)
