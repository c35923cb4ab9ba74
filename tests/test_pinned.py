import pytest
from numpy.testing import assert_allclose

from tests.pinned import ALL_CASES, predictions, recorded


@pytest.mark.parametrize("case", ALL_CASES)
def test_a_fixed_seed_gives_the_recorded_predictions(case):
    # The slack is for float32 matrix products, which each processor rounds in its own way.
    assert_allclose(predictions(case), recorded()[case], rtol=0, atol=2e-4)
