import pytest
from numpy.testing import assert_allclose

from tests.pinned import ALL_CASES, PAPERS, predictions, recorded


@pytest.mark.parametrize("case", ALL_CASES)
def test_a_fixed_seed_gives_the_recorded_predictions(case):
    # The slack is for float32 matrix products, which each processor rounds in its own way.
    # The papers' deep networks with batch norm make more of that rounding.
    slack = 1e-3 if case in PAPERS else 2e-4
    assert_allclose(predictions(case), recorded()[case], rtol=0, atol=slack)
