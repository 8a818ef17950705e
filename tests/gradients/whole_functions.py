"""Checks a function of arrays against central differences, in both modes."""

import numpy as np

import clary
import clary.numpy as cnp
from clary import get_global_id


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def like(array, seed):
    real = noise(*np.shape(array), seed=seed)
    return real + 1j * noise(*np.shape(array), seed=seed + 50) if np.iscomplexobj(array) else real


def check(function, *arguments, place=cnp.asarray, forward=True, tolerance=2e-6):
    """Each argument is a NumPy array. Cotangents pair with tangents as in JAX, with no conjugate."""

    def value(at):
        return np.asarray(function(*(place(each.copy()) for each in at)))

    directions = [like(each, seed) for seed, each in enumerate(arguments, 1)]
    step = 1e-6
    ahead, behind = (
        value([x + sign * step * d for x, d in zip(arguments, directions, strict=True)]) for sign in (1, -1)
    )
    slope = (ahead - behind) / (2 * step)
    scale = tolerance * max(np.abs(slope).max(), 1e-3 * np.abs(ahead).max())
    result, pullback = clary.vjp(function, *map(place, arguments))
    np.testing.assert_allclose(result, value(arguments), rtol=1e-11, atol=1e-12)
    weights = like(slope, 9)
    found = sum((np.asarray(g) * d).sum().real for g, d in zip(pullback(weights), directions, strict=True))
    assert abs(found - (weights * slope).sum().real) <= scale * np.abs(weights).sum()
    if forward:
        _, tangent = clary.jvp(function, [*map(place, arguments)], directions)
        np.testing.assert_allclose(tangent, slope, rtol=0, atol=scale)
        np.testing.assert_allclose(
            found, (weights * np.asarray(tangent)).sum().real, rtol=1e-9, atol=1e-5 * scale
        )
    return slope


@clary.kernel
def wave_step(old, now, speed):
    y, x = get_global_id(0), get_global_id(1)
    if 0 < y < now.shape[0] - 1 and 0 < x < now.shape[1] - 1:
        around = now[y - 1, x] + now[y + 1, x] + now[y, x - 1] + now[y, x + 1]
        old[y, x] = 2 * now[y, x] - old[y, x] + speed[y, x] * (around - 4 * now[y, x])


@clary.kernel
def bend(out, x):
    i = get_global_id(0)
    out[i] = np.sin(x[i]) + 0.5 * x[i]


def wave(speed, start, steps):
    now, old = start.copy(), start.copy()
    for _ in range(steps):
        wave_step[now.shape](old, now, speed)
        now, old = old, now
    return now
