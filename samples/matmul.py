"""A matrix product in which each work-group shares tiles of the factors through local memory."""

import numpy as np

import clary
from clary import barrier, get_global_id, get_local_id, local_array

TILE = 16


def element_or_zero(matrix, row, column):
    return matrix[row, column] if row < matrix.shape[0] and column < matrix.shape[1] else 0


@clary.kernel
def multiply(c, a, b):
    # Work-items that are neighbours along axis 0 run together, so they take neighbouring columns.
    column, row = get_global_id(0), get_global_id(1)
    x, y = get_local_id(0), get_local_id(1)
    a_tile = local_array((TILE, TILE), a.dtype)
    b_tile = local_array((TILE, TILE), b.dtype)
    total = 0
    for start in range(0, a.shape[1], TILE):
        a_tile[y, x] = element_or_zero(a, row, start + x)
        b_tile[y, x] = element_or_zero(b, start + y, column)
        barrier()  # The tiles are full.
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        barrier()  # No one still reads them.
    if row < c.shape[0] and column < c.shape[1]:
        c[row, column] = total


def matmul(a, b):
    if a.shape[1] != b.shape[0]:
        raise ValueError(f"cannot multiply matrices of shapes {a.shape} and {b.shape}")
    c = np.empty((a.shape[0], b.shape[1]), np.result_type(a, b))
    rows, columns = (-(-extent // TILE) * TILE for extent in c.shape)
    multiply[columns, rows](c, a, b, local_size=(TILE, TILE))
    return c


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    a, b = generator.random((300, 500), np.float32), generator.random((500, 400), np.float32)
    print(f"Largest relative difference from NumPy: {np.max(np.abs(matmul(a, b) / (a @ b) - 1)):.1e}")
