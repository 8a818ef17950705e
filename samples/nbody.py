"""Gravity between all pairs of bodies, with vectors. The bodies stay on the device between steps."""

import numpy as np

import clary
from clary import get_global_id
from clary.cl import dot, float3, float4, rsqrt

SOFTENING = 0.05  # Keeps close encounters finite, and a body's pull on itself zero.


@clary.kernel
def accelerate(velocities, bodies, dt):
    """A body is its position, with its mass in the fourth lane."""
    i = get_global_id(0)
    here = bodies[i].xyz
    pull = float3(0)
    for other in bodies:
        offset = other.xyz - here
        pull += other.w * rsqrt(dot(offset, offset) + SOFTENING**2) ** 3 * offset
    velocities[i].xyz += dt * pull


@clary.kernel
def move(bodies, velocities, dt):
    i = get_global_id(0)
    bodies[i].xyz += dt * velocities[i].xyz


def simulate(positions, velocities, masses, dt, steps):
    """The positions and velocities after that many steps of the semi-implicit Euler method."""
    count = len(masses)
    bodies = clary.asarray(np.column_stack([positions, masses]), float4)
    moving = clary.asarray(np.column_stack([velocities, np.zeros(count)]), float4)
    for _ in range(steps):
        accelerate[count](moving, bodies, dt)
        move[count](bodies, moving, dt)
    return [array.numpy().view(np.float32).reshape(count, 4)[:, :3] for array in (bodies, moving)]


def random_cluster(count, seed=0):
    """Positions, velocities and masses."""
    generator = np.random.default_rng(seed)
    return generator.normal(size=(count, 3)), generator.normal(0, 0.3, (count, 3)), np.full(count, 1 / count)


if __name__ == "__main__":
    positions, velocities, masses = random_cluster(2048)
    _, final = simulate(positions, velocities, masses, dt=0.01, steps=50)
    print("Momentum before:", masses @ velocities)
    print("Momentum after: ", masses @ final)
