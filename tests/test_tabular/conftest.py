from functools import cache, partial

import pytest

from gbcent.fit import GBCENTSettings
from tests.helpers import QUICK, quick, shop, target


@pytest.fixture(autouse=True)
def short_inner_fits(monkeypatch):
    """These tests are about tables and files, and make hundreds of fits."""
    monkeypatch.setattr("distill.leaf_embedding.STEPS", 32)
    short_cat_e = partial(GBCENTSettings, epochs=10, batch_size=64)
    monkeypatch.setattr("gbcent.baselines.estimator.GBCENTSettings", short_cat_e)


@pytest.fixture(params=QUICK, ids=lambda kind: kind.__name__)
def kind(request):
    """Every test that takes this runs on every estimator."""
    return request.param


@pytest.fixture
def fit(kind):
    """Fit on a numeric target, which a classifier gets as its sign."""

    def fitted(X, y, sample_weight=None, **params):
        return quick(kind, **params).fit(X, target(kind, y), sample_weight)

    return fitted


@cache
def _fitted_on_shop(kind):
    X, y = shop()
    return quick(kind).fit(X, target(kind, y))


@pytest.fixture
def model(kind):
    """Fitted on `shop()`, and shared between tests: copy it before changing it."""
    return _fitted_on_shop(kind)
