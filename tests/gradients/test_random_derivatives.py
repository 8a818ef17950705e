import pytest
from random_derivatives import check


@pytest.mark.parametrize("seed", range(3))
def test_random_kernels(seed):
    assert check(seed)
