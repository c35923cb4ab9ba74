import pytest
from numpy.testing import assert_allclose

from tests.pinned import ALL_CASES, PAPERS, predictions, recorded


@pytest.mark.parametrize("case", ALL_CASES)
def test_a_fixed_seed_gives_the_recorded_predictions(case):
    # The slack is for float32 matrix products, which each processor rounds in its own way.
    # Batch norm makes more of it: the true gradient of the bias before it is 0, and Adam turns
    # the rounding error that it gets instead into a step of full size.
    slack = 1e-3 if case in PAPERS else 2e-4
    if case in ("paper: deepfm", "paper: pnn"):
        slack = 1e-2
    assert_allclose(predictions(case), recorded()[case], rtol=0, atol=slack)
