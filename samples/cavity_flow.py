"""The flow in a square box whose lid slides, in array code with one kernel. Writes cavity_flow.png.

The vorticity is carried and spread by NumPy's expressions. The stream function, from which the velocity
comes, solves Poisson's equation, and a kernel relaxes it.
"""

import clary
import clary.numpy as np
from clary import get_global_id

INNER = np.s_[1:-1, 1:-1]
EAST, WEST, NORTH, SOUTH = np.s_[1:-1, 2:], np.s_[1:-1, :-2], np.s_[2:, 1:-1], np.s_[:-2, 1:-1]


@clary.kernel
def relax(new, old, vorticity, h):
    """One sweep of Jacobi's method. The walls stay at zero."""
    i, j = get_global_id(0), get_global_id(1)
    if 0 < i < old.shape[0] - 1 and 0 < j < old.shape[1] - 1:
        around = old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]
        new[i, j] = (around + h * h * vorticity[i, j]) / 4


def flow(side, reynolds, steps, sweeps=10):
    """The stream function. The last row is the lid, which moves along the columns at a speed of 1."""
    h = 1 / (side - 1)
    dt = min(0.2 * reynolds * h * h, 1 / reynolds)  # The limits for diffusion and for advection.
    stream, spare, w = (np.zeros((side, side), np.float32) for _ in range(3))
    for _ in range(steps):
        for _ in range(sweeps):
            relax[side, side](spare, stream, w, h)
            stream, spare = spare, stream
        # The fluid sticks to the walls.
        w[0], w[:, 0], w[:, -1] = (-2 / h**2 * near for near in (stream[1], stream[:, 1], stream[:, -2]))
        w[-1] = -2 / h**2 * (stream[-2] + h)
        u, v = (stream[NORTH] - stream[SOUTH]) / (2 * h), (stream[WEST] - stream[EAST]) / (2 * h)
        carried = (u * (w[EAST] - w[WEST]) + v * (w[NORTH] - w[SOUTH])) / (2 * h)
        spread = (w[EAST] + w[WEST] + w[NORTH] + w[SOUTH] - 4 * w[INNER]) / h**2
        w[INNER] += dt * (spread / reynolds - carried)
    return stream


if __name__ == "__main__":
    side, reynolds = 65, 100
    stream = flow(side, reynolds, steps=3000)
    row, column = divmod(int(stream.argmin()), side)
    speed = np.hypot(*np.gradient(stream, 1 / (side - 1)))
    canvas = clary.Canvas(title=f"Speed at a Reynolds number of {reynolds}")
    canvas.imshow(speed.numpy(), origin="lower").save("cavity_flow.png")
    print(
        f"The vortex is at ({column / (side - 1):.2f}, {row / (side - 1):.2f}), "
        f"with a stream function of {stream.min():.3f}: wrote cavity_flow.png"
    )
