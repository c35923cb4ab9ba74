import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """The equation index promises a passing test, so a skipped or expectedly failing one counts as failed."""
    report = yield
    if report.skipped and item.get_closest_marker("equation"):
        vars(report).pop("wasxfail", None)
        report.outcome, report.longrepr = "failed", "a test of an equation must run and pass"
    return report
