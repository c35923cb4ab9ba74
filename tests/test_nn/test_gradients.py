import importlib
import inspect
import pkgutil

import pytest

import nn
import tinygbm
from gbcent.cat_nt import Support
from tests.gradient_cases import CASES
from tinygbm.losses import LossOnRows


@pytest.mark.parametrize(
    "subject", CASES, ids=lambda subject: f"{subject.__module__}.{subject.__name__}"
)
@pytest.mark.parametrize("seed", [0, 1])
def test_derivatives_match_finite_differences(subject, seed):
    nn.check_gradients(CASES[subject], seed=seed)


def test_every_layer_and_loss_has_a_gradient_test():
    found = set()
    for package in ("tinygbm", "nn", "distill", "gbcent"):
        for module in pkgutil.walk_packages(
            importlib.import_module(package).__path__, f"{package}."
        ):
            for _, cls in inspect.getmembers(importlib.import_module(module.name), inspect.isclass):
                if cls.__module__ == module.name and any(
                    hasattr(cls, m) for m in ("backward", "gradient", "derivatives")
                ):
                    found.add(cls)
    only_pass_them_on = {LossOnRows, Support}
    assert found - {nn.Layer, nn.Loss, tinygbm.Loss} - only_pass_them_on == set(CASES)
