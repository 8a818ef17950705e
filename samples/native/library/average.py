"""The kernel of smooth.c, which `clary build` turns into the header average.h."""

import clary
from clary import Array1D, float32, get_global_id, int32


@clary.kernel
def average(out: Array1D[float32], signal: Array1D[float32], radius: int32) -> None:
    assert radius >= 0, "the radius must not be negative"
    i = get_global_id(0)
    first, end = max(i - radius, 0), min(i + radius + 1, len(signal))
    total = 0.0
    for j in range(first, end):
        total += signal[j]
    out[i] = total / (end - first)
