"""A cold Lennard-Jones gas condenses into droplets. Writes molecular_dynamics.png.

Lengths, energies and masses are in the potential's own units. The kernels work in two or three dimensions.
"""

from dataclasses import dataclass

import numpy as np

import clary
from clary import get_global_id

CUTOFF = 2.5
AT_CUTOFF = 4 * (CUTOFF**-12 - CUTOFF**-6)


@dataclass
class Atoms:
    x: clary.Array
    v: clary.Array
    force: clary.Array
    energy: clary.Array
    box: float

    def offset(self, i, point):
        """From the nearest periodic image of a point to atom i."""
        d = self.x[i] - point
        return d - self.box * np.round(d / self.box)


@clary.kernel
def drift(atoms, dt):
    """The first half of a step of the velocity Verlet method."""
    i = get_global_id(0)
    atoms.v[i] += dt / 2 * atoms.force[i]
    atoms.x[i] = (atoms.x[i] + dt * atoms.v[i]) % atoms.box


@clary.kernel
def kick(atoms, dt, friction):
    """The second half, with the forces at the new positions."""
    i = get_global_id(0)
    force, potential = np.zeros_like(atoms.x[i]), 0
    for j, other in enumerate(atoms.x):
        d = atoms.offset(i, other)
        if j != i and d @ d < CUTOFF**2:
            attraction = 1 / (d @ d) ** 3
            force += 24 * attraction * (2 * attraction - 1) / (d @ d) * d
            potential += 4 * attraction * (attraction - 1) - AT_CUTOFF
    atoms.force[i] = force
    atoms.v[i] += dt / 2 * force - dt * friction * atoms.v[i]
    atoms.energy[i] = (atoms.v[i] @ atoms.v[i] + potential) / 2


@clary.kernel
def draw(image, atoms):
    """Shows each atom as a disc, coloured by its energy."""
    pixel = np.array([get_global_id(0), get_global_id(1)])
    for i in range(len(atoms.x)):
        if np.linalg.norm(atoms.offset(i, pixel * atoms.box / len(image))) < 0.5:
            image[pixel[0], pixel[1]] = atoms.energy[i]


def gas(side, dimensions, spacing, temperature, seed=0):
    """Atoms on a square or cubic lattice, with random velocities."""
    x = spacing * np.array(list(np.ndindex((side,) * dimensions)))
    v = np.random.default_rng(seed).normal(0, temperature**0.5, x.shape)
    arrays = x, v - v.mean(0), np.zeros(x.shape), np.zeros(len(x))
    atoms = Atoms(*[clary.asarray(array, np.float32) for array in arrays], box=side * spacing)
    kick[len(x)](atoms, 0.0, 0.0)
    return atoms


def advance(atoms, steps, dt=0.005, friction=0.0):
    """Gives the energy per atom afterwards."""
    for _ in range(steps):
        drift[len(atoms.x)](atoms, dt)
        kick[len(atoms.x)](atoms, dt, friction)
    return atoms.energy.numpy().mean()


if __name__ == "__main__":
    atoms = gas(side=20, dimensions=2, spacing=1.7, temperature=1.0)
    print(f"Energy per atom, left alone: {advance(atoms, 0):.4f}, then {advance(atoms, 400):.4f}")
    cooled = advance(atoms, 3000, dt=0.01, friction=0.2)
    image = np.full((400, 400), np.nan, np.float32)
    draw[image.shape](image, atoms)
    clary.Canvas(title="Energy of each atom").imshow(image, cmap="plasma").save("molecular_dynamics.png")
    print(f"After cooling: {cooled:.4f}: wrote molecular_dynamics.png")
