"""Poisson's equation on the unit square, by conjugate gradients, with every array on the device.

It solves -∇²u = f with u = 0 on the boundary, for an f whose exact solution is known. Each halving of the
grid's spacing divides the error by four: the five-point stencil is of second order.
"""

import math

import numpy as np
from tqdm import tqdm

import clary
from clary import get_global_id

SIZES = [16, 32, 64, 128, 256]
TOLERANCE = 1e-10  # Of the residual, relative to the first.


@clary.elementwise
def exact(x, y):
    return x * (1 - x) * math.exp(x) * math.sin(math.pi * y)


@clary.elementwise
def source(x, y):
    return x * (x + 3) * math.exp(x) * math.sin(math.pi * y) + math.pi**2 * exact(x, y)


@clary.elementwise
def moved(start, step, direction):
    return start + step * direction


@clary.kernel
def minus_laplacian(out, u, spacing):
    i, j = get_global_id(0), get_global_id(1)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        out[i, j] = (4 * u[i, j] - u[i - 1, j] - u[i + 1, j] - u[i, j - 1] - u[i, j + 1]) / spacing**2


def solve(f, spacing):
    """The solution and the number of iterations. Only two numbers an iteration come back to the host."""
    u, residual, image = clary.zeros_like(f), clary.zeros_like(f), clary.zeros_like(f)
    residual[1:-1, 1:-1] = f[1:-1, 1:-1]
    direction = residual.copy()
    first = squared = residual.dot(residual, axis=(0, 1))
    digits, iterations = -math.log10(TOLERANCE), 0
    shown = "{desc}: {bar} {n:.1f} of {total:.0f} digits"
    with tqdm(total=digits, desc=f"{len(f) - 1} intervals", bar_format=shown, leave=False) as progress:
        while squared > TOLERANCE**2 * first:
            progress.update(math.log10(first / min(squared, first)) / 2 - progress.n)
            minus_laplacian[f.shape](image, direction, spacing)
            step = squared / direction.dot(image, axis=(0, 1))
            moved(u, step, direction, out=u)
            moved(residual, -step, image, out=residual)
            previous, squared = squared, residual.dot(residual, axis=(0, 1))
            moved(residual, squared / previous, direction, out=direction)
            iterations += 1
    return u, iterations


def main():
    print(f"On {clary.default_device().name}\nintervals  iterations  largest error  order")
    previous = None
    for size in SIZES:
        points = clary.asarray(np.linspace(0, 1, size + 1))
        x, y = points[:, None], points[None, :]
        u, iterations = solve(source(x, y), 1 / size)
        error = abs(u - exact(x, y)).max()
        order = f"{math.log2(previous / error):.2f}" if previous else "-"
        print(f"{size:9}  {iterations:10}  {error:13.3e}  {order:>5}")
        previous = error


if __name__ == "__main__":
    main()
