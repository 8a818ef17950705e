"""Flow past a cylinder, by the lattice Boltzmann method (D2Q9). Writes lattice_boltzmann.png."""

import numpy as np

import clary
from clary import get_global_id

# Each cell holds nine populations of particles. These are their steps, as (row, column).
STEPS = np.array([[0, 0], [0, 1], [1, 0], [0, -1], [-1, 0], [1, 1], [1, -1], [-1, -1], [-1, 1]], np.int32)
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4, np.float32)
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]


def equilibrium(density, velocity):
    along = STEPS @ velocity
    return WEIGHTS * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * velocity.dot(velocity))


@clary.kernel
def step(new, old, solid, inflow, rate):
    """Populations arrive from the neighbours, and then relax, or bounce back from a solid."""
    y, x = get_global_id(0), get_global_id(1)
    rows, columns = solid.shape
    f = np.array(
        [old[k, (y - dy) % rows, min(max(x - dx, 0), columns - 1)] for k, (dy, dx) in enumerate(STEPS)]
    )
    density = f.sum()
    if solid[y, x]:
        new[:, y, x] = f[OPPOSITE]
    elif x == 0:
        new[:, y, x] = equilibrium(1, inflow)
    else:
        new[:, y, x] = f + rate * (equilibrium(density, f @ STEPS / density) - f)


def flow(solid, inflow, viscosity, steps, start=None):
    """The two components of the velocity in each cell. The top and the bottom of the grid are joined."""
    inflow = np.array(inflow, np.float32)
    start = np.broadcast_to(inflow, (*solid.shape, 2)) if start is None else start
    populations = np.apply_along_axis(lambda velocity: equilibrium(1, velocity), -1, start)
    old = clary.asarray(np.moveaxis(populations, -1, 0), np.float32)
    new, walls, entering = old.copy(), clary.asarray(solid), clary.asarray(inflow)
    for _ in range(steps):
        step[solid.shape](new, old, walls, entering, 1 / (3 * viscosity + 0.5))
        new, old = old, new
    f = old.numpy()
    return np.tensordot(STEPS.T, f, 1) / f.sum(0)


if __name__ == "__main__":
    y, x = np.ogrid[:80, :280]
    speed, diameter, reynolds = 0.1, 16, 100
    cylinder = np.hypot(y - 40.3, x - 55) < diameter / 2  # Off centre, so that the wake starts to swing.
    vy, vx = flow(cylinder, (0.003, speed), speed * diameter / reynolds, steps=5000)
    vorticity = np.ma.masked_array(np.gradient(vy, axis=1) - np.gradient(vx, axis=0), cylinder)
    canvas = clary.Canvas(title=f"Vorticity at a Reynolds number of {reynolds}")
    canvas.imshow(vorticity, cmap="RdBu", vmin=-0.02, vmax=0.02).save("lattice_boltzmann.png")
    print(
        f"The wake swings at {abs(vy[:, 120:]).max() / speed:.0%} of the inflow: wrote lattice_boltzmann.png"
    )
