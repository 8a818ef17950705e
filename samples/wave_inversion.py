"""Recovers a hidden wave speed from the signals that a ring of receivers recorded. Writes inversion.png.

The solver is ordinary code, which overwrites its arrays. `clary.value_and_grad` differentiates it as it is,
and SciPy's L-BFGS follows the gradient.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize
from tqdm import tqdm

import clary
from clary import get_global_id

SIDE = 96
STEPS = 240
SOURCES = 6
RECEIVERS = 48
ITERATIONS = 20
BACKGROUND = 0.4  # In cells a step. The scheme is stable up to 0.7.
PERIOD = 28  # Of the pulse, in steps.


@clary.kernel
def step(old, now, speed, damping):
    """One grid for each source. The new field overwrites the old one."""
    shot, y, x = get_global_id(0), get_global_id(1), get_global_id(2)
    if 0 < y < SIDE - 1 and 0 < x < SIDE - 1:
        u, loss = now[shot, y, x], damping[y, x]
        around = now[shot, y - 1, x] + now[shot, y + 1, x] + now[shot, y, x - 1] + now[shot, y, x + 1]
        old[shot, y, x] = (2 - loss) * u - (1 - loss) * old[shot, y, x] + speed[y, x] ** 2 * (around - 4 * u)


@clary.kernel
def emit(field, sources, amplitude):
    shot = get_global_id(0)
    field[shot, sources[shot, 0], sources[shot, 1]] += amplitude


@clary.kernel
def listen(signals, field, receivers):
    shot, k = get_global_id(0), get_global_id(1)
    signals[shot, k] = field[shot, receivers[k, 0], receivers[k, 1]]


def ring(count, turn=0.0):
    angles = 2 * np.pi * (np.arange(count) + turn) / count
    return clary.asarray(np.rint(SIDE * (0.5 + 0.36 * np.c_[np.sin(angles), np.cos(angles)])), np.int32)


rows, columns = np.mgrid[:SIDE, :SIDE] / SIDE - 0.5
radius = np.hypot(rows, columns)
damping = clary.asarray(np.clip((radius - 0.38) * 3, 0, 0.6) ** 2 * 3, np.float32)  # So that nothing echoes.
sources, receivers = ring(SOURCES, 0.3), ring(RECEIVERS)
phase = (np.pi * (np.arange(STEPS) / PERIOD - 1)) ** 2
pulse = ((1 - 2 * phase) * np.exp(-phase)).tolist()


def record(speed):
    now, old = (clary.zeros((SOURCES, SIDE, SIDE), np.float32) for _ in range(2))
    signals = clary.zeros((STEPS, SOURCES, RECEIVERS), np.float32)
    for t, amplitude in enumerate(pulse):
        step[now.shape](old, now, speed, damping)
        now, old = old, now
        emit[SOURCES](now, sources, amplitude)
        listen[SOURCES, RECEIVERS](signals[t], now, receivers)
    return signals


def hidden_speed():
    def blob(y, x, size):
        return np.exp(-((((rows - y) ** 2 + (columns - x) ** 2) / size**2) ** 2))

    return BACKGROUND * (1 + 0.15 * blob(-0.09, 0.1, 0.11) - 0.12 * blob(0.11, -0.08, 0.08))


def recover(observed):
    inside = clary.asarray(radius < 0.31, np.float32)  # The speed near the instruments is known.

    def speed_for(change):
        return BACKGROUND * (1 + inside * change.reshape(SIDE, SIDE).astype(np.float32))

    def misfit(change):
        return ((record(speed_for(change)) - observed) ** 2).sum()

    with tqdm(total=ITERATIONS, unit="iteration") as bar:

        def report(intermediate_result):
            bar.set_postfix(misfit=intermediate_result.fun, refresh=False)
            bar.update()

        found = minimize(
            clary.value_and_grad(misfit),
            np.zeros(SIDE * SIDE),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-0.3, 0.3)] * SIDE**2,
            options={"maxiter": ITERATIONS},
            callback=report,
        )
    return speed_for(clary.asarray(found.x)).numpy()


def draw(truth, found):
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    both = figure.subplots(1, 2)
    for axes, speed, title in zip(both, (truth, found), ("The truth", "Recovered"), strict=True):
        image = axes.imshow(speed / BACKGROUND, cmap="RdBu_r", vmin=0.84, vmax=1.16)
        axes.plot(*receivers.numpy().T[::-1], "k.", *sources.numpy().T[::-1], "k*")
        axes.set(title=title, xticks=[], yticks=[])
    figure.colorbar(image, ax=both, label="Speed, over the background's")
    figure.savefig("inversion.png")


if __name__ == "__main__":
    truth = hidden_speed()
    found = recover(record(clary.asarray(truth, np.float32)))
    draw(truth, found)
    error = np.linalg.norm(found - truth) / np.linalg.norm(BACKGROUND - truth)
    device = clary.default_device()
    print(f"{error:.0%} of the first guess's error is left, on {device.name}: wrote inversion.png")
