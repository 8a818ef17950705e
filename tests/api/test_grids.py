"""A grid that does not suit its kernel gets a warning that names the cure."""

import numpy as np
import pytest

import clary
from clary import get_global_id


@clary.kernel
def fill_line(a):
    a[get_global_id(0)] = 1


@clary.kernel
def fill_plane(a):
    a[get_global_id(0), get_global_id(1)] = 1


@clary.kernel
def fill_any(a):
    a[sum((get_global_id(clary.get_work_dim() - 1), 0))] = 1


@pytest.mark.parametrize("where", ["numpy", None, "python"])
@pytest.mark.parametrize(
    ("kernel", "shape", "grid", "cure"),
    [
        (
            fill_line,
            128,
            (4, 32),
            r"runs 32 times.*fill_line\[blocks \* threads\]\(..., local_size=threads\)",
        ),
        (fill_plane, (4, 4), (4,), r"always 0.*fill_plane\[a.shape\]"),
        (fill_plane, (4, 4), (4, 4, 3), r"runs 3 times.*fill_plane\[4, 4\]"),
    ],
)
def test_the_wrong_rank(kernel, shape, grid, cure, where):
    a = np.zeros(shape) if where == "numpy" else clary.zeros(shape, device=clary.Device(where))
    with pytest.warns(RuntimeWarning, match=cure) as caught:
        try:
            kernel[grid](a)
        except RuntimeError as race:
            assert where == "python" and "race" in str(race)
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_grids_that_suit():
    a = np.zeros(4)
    fill_line[4, 1](a)
    fill_any[2, 4](a)
    assert a.all()
