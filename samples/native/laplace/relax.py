"""The kernel of laplace.cpp. Its annotations let `clary build` compile it with no launch."""

import clary
from clary import Array2D, float32, get_global_id


@clary.kernel
def relax(new: Array2D[float32], old: Array2D[float32], charge: Array2D[float32]) -> None:
    x, y = get_global_id(0), get_global_id(1)
    if 0 < x < old.shape[0] - 1 and 0 < y < old.shape[1] - 1:
        new[x, y] = (old[x - 1, y] + old[x + 1, y] + old[x, y - 1] + old[x, y + 1] - charge[x, y]) / 4
