"""`tinygbm compile`: use every model in every way once, so that no later run has to compile.

Numba compiles a kernel for the types and the memory layouts that it is called with. Only real calls
are sure to have those of later use. So we rehearse, on a small made-up table.
"""

import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from distill import DeepGBMClassifier, LeafRefit
from gbcent import GBCENTRanker, GBCENTRegressor
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.runtime import Floats
from tinygbm_lab.models import MODELS, make_model

N_ROWS = 800
TREES: dict[str, Any] = {"n_estimators": 4, "n_thresholds": 3, "n_pairs": 1, "n_combinations": 1}
LISTS: dict[str, Any] = {"multi_valued": {"tags": "|"}}
SIDES: dict[str, Any] = {"user": ["user"], "item": ["item", "tags"]}


def rehearse() -> Iterator[str]:
    """Yields the name of each step before it is taken."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they would be about the made-up table
        X, y = _table(seed=0)
        for name in MODELS:
            yield name
            for target in (y, y > 0):
                _use(_quick(name, target.dtype == bool), X, target)

        yield "many classes"
        classes = np.digitize(y, [-1, 1])
        _use(GBDTClassifier(**TREES, shared_splits=True), X, classes)
        _use(_quick("deepgbm", has_classes=True), X, classes)
        _use(DeepGBMClassifier.paper("automl-1", epochs=1), X[:200], y[:200] > 0)

        yield "time order, large tables and constraints"
        for time, part_rows in (("day", None), (None, 200), ("day", 200)):
            model = _quick("deepgbm", has_classes=False)
            _use(model.set_params(time=time, teacher__part_rows=part_rows), X, y)
        _use(GBDTRegressor(**TREES, monotone_constraints={"size": 1}, loss="quantile"), X, y)
        LeafRefit(GBDTRegressor(**TREES).fit(X, y)).partial_fit(*_table(seed=1), force=True)

        yield "arrays"
        for dtype, is_writable in product((np.float32, np.float64), (True, False)):
            numbers = np.array(X[["size", "price"]], dtype, order="C")
            numbers.flags.writeable = is_writable  # pandas hands out arrays that are not
            for name in ("gbdt", "deepgbm", "gbcent"):
                _use(_quick(name, has_classes=False).set_params(multi_valued=None), numbers, y)

        yield "recommending"
        _recommend(X, y)


def _table(seed: int) -> tuple[pd.DataFrame, Floats]:
    rng = np.random.default_rng(seed)
    user = rng.integers(12, size=N_ROWS)
    item = rng.integers(15, size=N_ROWS)
    size, price, noise = rng.normal(size=(3, N_ROWS))
    columns = {
        "user": pd.Categorical(user),
        "item": pd.Categorical(item),
        "tags": [f"t{k % 3}|u{k % 4}" for k in item],
        "day": np.arange(N_ROWS) // 10,
        "size": size,
        "price": np.where(price > 2, np.nan, price),
    }
    return pd.DataFrame(columns), size * (user % 3) + (user + item) % 2 + 0.1 * noise


def _quick(name: str, has_classes: bool) -> Any:
    model = make_model(name, has_classes, **LISTS, verbose=False)
    teacher = (GBDTClassifier if has_classes else GBDTRegressor)(**TREES)
    quick = {**TREES, "epochs": 1, "batch_size": 128, "teacher": teacher, "made_up_rows": 100}
    if name.startswith("svdfeature"):
        quick |= SIDES
    known = model.get_params()
    return model.set_params(**{key: value for key, value in quick.items() if key in known})


def _use(model: Any, X: Any, y: Any) -> None:
    """One row, a few and many each take a way of their own, and so do rows after an update."""
    half = len(y) // 4 * 3
    model.fit(X[:half], y[:half])
    _predict(model, X)
    if hasattr(model, "partial_fit"):
        if isinstance(X, pd.DataFrame):  # with some new ids
            X = X.assign(item=pd.Categorical(X["item"].astype(int) + 3))
        for rows in (slice(half, -1), slice(-1, None)):
            model.partial_fit(X[rows], y[rows], force=True)
        _predict(model, X)


def _predict(model: Any, X: Any) -> None:
    for rows in (X[:1], X[:5], X[:100]):
        model.predict(rows)
    if isinstance(X, pd.DataFrame):
        model.predict(X.iloc[0].to_dict())
    for method in ("explain", "apply", "predict_interval"):
        if hasattr(model, method):
            getattr(model, method)(X[:1])
            getattr(model, method)(X[:3])


def _recommend(X: pd.DataFrame, y: Floats) -> None:
    clicks = X[["user", "item", "tags"]].assign(price=X["item"].astype(float))
    users = clicks[["user"]].drop_duplicates()
    items = clicks.drop(columns="user").drop_duplicates()
    ranker = GBCENTRanker(**SIDES, **LISTS, verbose=False).fit(clicks[:100])
    ranker.partial_fit(clicks[100:103]).partial_fit(clicks[103:150]).evaluate(clicks[150:200])
    rater = GBCENTRegressor(user=["user"], item=list(items), **LISTS, verbose=False)
    # With no vectors to do so, the users' trees must learn who likes dear items.
    likes_dear = (X["user"].astype(int) % 2 == 0) == (clicks["price"] > 7)
    rater.set_params(variant="cat_nt").fit(clicks, likes_dear + 0.01 * y)
    for model in (ranker, rater):
        model.recommend(users, items, k=2, seen=clicks[:20])
    ranker.vectors("item")
    ranker.prepare(items).recommend({"user": 0}, k=2)
