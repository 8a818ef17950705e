"""The Mandelbrot set, with complex numbers. Writes mandelbrot.png."""

import numpy as np

import clary
from clary import get_global_id


def escape_time(c, limit):
    z = 0j
    for step in range(limit):
        z = z * z + c
        if z.real**2 + z.imag**2 > 4:
            return step
    return limit


@clary.kernel
def draw(steps, corner, pixel, limit):
    row, column = get_global_id(0), get_global_id(1)
    steps[row, column] = escape_time(corner + complex(column, row) * pixel, limit)


def mandelbrot(rows, columns, corner, pixel, limit):
    """For each pixel, the steps that its point takes to escape. `corner` is the point of pixel (0, 0)."""
    steps = np.empty((rows, columns), np.int32)
    draw[rows, columns](steps, corner, pixel, limit)
    return steps


if __name__ == "__main__":
    steps = mandelbrot(800, 1000, corner=-2.2 - 1.2j, pixel=0.003, limit=200)
    clary.Canvas(title="Steps to escape").imshow(steps, origin="lower", cmap="magma").save("mandelbrot.png")
    print(f"{np.mean(steps == 200):.1%} of the pixels never escape: wrote mandelbrot.png")
