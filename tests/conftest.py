import os
import sys

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault(
    "OMP_WAIT_POLICY", "passive"
)  # idle threads must not spin while another worker has the cores
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    help_text = "also run the slowest lessons whole, and check their claims"
    parser.addoption("--whole-lessons", action="store_true", help=help_text)


def pytest_configure(config):
    if sys.platform == "darwin":  # on Apple's M4, some NumPy builds give this warning for no cause
        config.addinivalue_line("filterwarnings", "ignore:.* encountered in matmul:RuntimeWarning")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """The annotated papers promise a passing test, so a skip or an xfail counts as a failure."""
    report = yield
    if report.skipped and item.get_closest_marker("equation"):
        vars(report).pop("wasxfail", None)
        report.outcome, report.longrepr = "failed", "a test of an equation must run and pass"
    return report
