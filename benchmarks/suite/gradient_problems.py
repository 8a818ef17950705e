"""Three losses, each written for Clary, Warp, JAX and PyTorch as their users would write it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import clary
import clary.numpy as cnp
from clary import get_global_id

HostArray = np.ndarray[Any, Any]
SOFTENING = 0.01


class Problem(NamedTuple):
    inputs: tuple[HostArray, ...]  # The gradient is for these.
    data: tuple[HostArray, ...]
    steps: int = 0


def noise(*shape: int, seed: int) -> HostArray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def wave_problem(side: int, steps: int) -> Problem:
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].astype(np.float32)
    start = np.exp(-40 * (x * x + y * y)) * np.cos(side / 8 * x) + 1e-3 * noise(side, side, seed=0)
    start[[0, -1]] = start[:, [0, -1]] = 0
    speed = 0.2 + 0.05 * np.sin(3 * x) * np.cos(2 * y)
    return Problem((speed,), (start, noise(side, side, seed=1)), steps)


def forces_problem(count: int) -> Problem:
    return Problem((noise(count, 3, seed=0),), (noise(count, 3, seed=1),))


def network_problem(batch: int, width: int) -> Problem:
    weights = [noise(width, width, seed=layer) / width**0.5 for layer in range(3)]
    biases = [noise(width, seed=layer) / 10 for layer in range(3)]
    return Problem((*weights, *biases), (noise(batch, width, seed=4), noise(batch, width, seed=5)))


@clary.kernel
def wave_step(old: Any, now: Any, speed: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    if 0 < y < now.shape[0] - 1 and 0 < x < now.shape[1] - 1:
        around = now[y - 1, x] + now[y + 1, x] + now[y, x - 1] + now[y, x + 1]
        old[y, x] = 2 * now[y, x] - old[y, x] + speed[y, x] * (around - 4 * now[y, x])


@clary.kernel
def pair_forces(forces: Any, x: Any) -> None:
    i = get_global_id(0)
    total = np.zeros(3, np.float32)
    for j in range(len(x)):
        d = x[j] - x[i]
        squared = d @ d + SOFTENING
        total += d / (squared * np.sqrt(squared))
    forces[i] = total


def clary_wave(inputs: Any, start: Any, observed: Any, steps: int) -> Any:
    now, old = start.copy(), start.copy()
    for _ in range(steps):
        wave_step[now.shape](old, now, inputs[0])
        now, old = old, now
    return ((now - observed) ** 2).sum()


def clary_forces(inputs: Any, observed: Any, steps: int) -> Any:
    forces = cnp.empty_like(observed)
    pair_forces[len(forces)](forces, inputs[0])
    return ((forces - observed) ** 2).sum()


def network(tanh: Callable[[Any], Any]) -> Callable[..., Any]:
    def loss(inputs: Any, x: Any, observed: Any, steps: int) -> Any:
        for weights, bias in zip(inputs[:3], inputs[3:], strict=True):
            x = tanh(x @ weights + bias)
        return ((x - observed) ** 2).sum()

    return loss


def laplacian(u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def broadcast_forces(inputs: Any, observed: Any, steps: int) -> Any:
    d = inputs[0][None] - inputs[0][:, None]
    squared = (d * d).sum(-1) + SOFTENING
    return (((d * (squared**-1.5)[..., None]).sum(1) - observed) ** 2).sum()


def jax_wave(inputs: Any, start: Any, observed: Any, steps: int) -> Any:
    import jax

    def step(state: Any, _: None) -> Any:
        now, old = state
        return (2 * now - old + inputs[0] * jax.numpy.pad(laplacian(now), 1), now), None

    (now, _), _ = jax.lax.scan(step, (start, start), length=steps)
    return ((now - observed) ** 2).sum()


def torch_wave(inputs: Any, start: Any, observed: Any, steps: int) -> Any:
    import torch

    now, old = start, start
    for _ in range(steps):
        now, old = 2 * now - old + inputs[0] * torch.nn.functional.pad(laplacian(now), (1, 1, 1, 1)), now
    return ((now - observed) ** 2).sum()
