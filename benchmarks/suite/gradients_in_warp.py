"""The wave solver and the pair forces in Warp. Its tape needs an array for each step of the solver."""

from collections.abc import Callable
from typing import Any

import warp as wp

from suite.gradient_problems import SOFTENING, Problem

Field = wp.array2d(dtype=float)
Points = wp.array(dtype=wp.vec3)
Total = wp.array(dtype=float)


@wp.kernel
def wave_step(out: Field, old: Field, now: Field, speed: Field) -> None:
    y, x = wp.tid()
    if y > 0 and y < now.shape[0] - 1 and x > 0 and x < now.shape[1] - 1:
        around = now[y - 1, x] + now[y + 1, x] + now[y, x - 1] + now[y, x + 1]
        out[y, x] = 2.0 * now[y, x] - old[y, x] + speed[y, x] * (around - 4.0 * now[y, x])


@wp.kernel
def field_misfit(loss: Total, found: Field, observed: Field) -> None:
    y, x = wp.tid()
    difference = found[y, x] - observed[y, x]
    wp.atomic_add(loss, y, difference * difference)


@wp.kernel
def pair_forces(forces: Points, x: Points) -> None:
    i = wp.tid()
    total = wp.vec3()
    for j in range(x.shape[0]):
        d = x[j] - x[i]
        squared = wp.dot(d, d) + SOFTENING
        total += d / (squared * wp.sqrt(squared))
    forces[i] = total


@wp.kernel
def points_misfit(loss: Total, found: Points, observed: Points) -> None:
    i = wp.tid()
    wp.atomic_add(loss, i, wp.length_sq(found[i] - observed[i]))


def gradient_of(name: str, problem: Problem) -> Callable[[], Any]:
    kind = float if name == "wave" else wp.vec3
    x = wp.array(problem.inputs[0], kind, requires_grad=True)
    *start, observed = (wp.array(array, kind) for array in problem.data)
    results = [wp.zeros_like(x) for _ in range(max(problem.steps, 1))]
    loss, ones = wp.zeros(len(x), requires_grad=True), wp.ones(len(x))

    def gradient() -> Any:
        x.grad.zero_()
        loss.zero_()
        with wp.Tape() as tape:
            if name == "wave":
                states = [*start, *start, *results]
                for old, now, out in zip(states, states[1:], results, strict=False):
                    wp.launch(wave_step, x.shape, [out, old, now, x])
            else:
                wp.launch(pair_forces, len(x), [results[0], x])
            wp.launch(
                field_misfit if name == "wave" else points_misfit, x.shape, [loss, results[-1], observed]
            )
        tape.backward(grads={loss: ones})
        found = wp.clone(x.grad)
        tape.zero()
        return found

    return gradient
