"""A histogram. Many work-items count into one bin, so they need an atomic."""

import numpy as np

import clary
from clary import atomic_add, get_global_id


@clary.kernel
def count(counts, values, low, high):
    value = values[get_global_id(0)]
    if low <= value <= high:
        position = int((value - low) / (high - low) * len(counts))
        # `counts[...] += 1` would do the same: Clary makes an update atomic where it has to be.
        atomic_add(counts, min(position, len(counts) - 1), 1)


def histogram(values, bins, low, high):
    """As in NumPy, the last bin includes `high`, and values outside the range are left out."""
    counts = np.zeros(bins, np.int32)
    count[len(values)](counts, values, low, high)
    return counts


if __name__ == "__main__":
    values = np.random.default_rng(0).standard_normal(1_000_000, np.float32)
    counts = histogram(values, bins=16, low=-4.0, high=4.0)
    for edge, total in zip(np.arange(-4, 4, 0.5), counts, strict=True):
        print(f"{edge:5.1f} {total:7} {'#' * round(60 * total / counts.max())}")
