"""Probes that between them launch a variant of each family of schedules, on a CPU and on a GPU.

Some families take only a launch that fills the device, so sizes grow with its compute units.
"""

import math
from typing import Any

import numpy as np

import clary
from clary import barrier, get_global_id, get_local_id, local_array
from clary._check.probe import Trial, probe


@clary.kernel
def smooth(new: Any, old: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
        new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4


def smoothed(new: Any, old: Any) -> None:
    new[1:-1, 1:-1] = (old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]) / 4


@probe()
def stencils(trial: Trial) -> None:
    rows = 32 * trial.hardware.compute_units
    for shape, step in ((rows, 512), 1), ((rows, 517), 1), ((9, 70), -2):
        old = trial.counts(*shape)
        new, expected = clary.zeros(shape, np.float32), np.zeros_like(old)
        trial.launch(smooth, old[:, ::step].shape, new[:, ::step], clary.asarray(old)[:, ::step])
        smoothed(expected[:, ::step], old[:, ::step])
        trial.expect(new, expected)


@probe()
def flat_grid(trial: Trial) -> None:
    @clary.kernel
    def wrap_around(out: Any, a: Any, n: int) -> None:
        y, x = divmod(get_global_id(0), n)
        out[y * n + x] = a[y * n + (x + 1) % n] - y

    a = trial.counts(32 * trial.hardware.compute_units, 256, dtype=np.int32)
    out = np.zeros(a.size, np.int32)
    trial.launch(wrap_around, a.size, out, a.ravel(), 256)
    trial.expect(out.reshape(a.shape), np.roll(a, -1, 1) - np.arange(len(a))[:, None])


@probe()
def masked_bytes(trial: Trial) -> None:
    @clary.kernel
    def brighten(image: Any, table: Any) -> None:
        y, x = get_global_id(0), get_global_id(1)
        if image[y, x, 0] > 100:
            for c in range(3):
                image[y, x, c] = min(image[y, x, c] + table[image[y, x, c]], 255)

    image = trial.counts(32 * trial.hardware.compute_units, 332, 3, dtype=np.uint8, below=256)
    table = trial.counts(256, dtype=np.int32, below=90)
    expected = np.where(image[..., :1] > 100, np.minimum(image + table[image], 255), image)
    trial.launch(brighten, image.shape[:2], image, table)
    trial.expect(image, expected)


@probe()
def uneven_loops(trial: Trial) -> None:
    def steps(n: int) -> int:
        count = 0
        while n != 1:
            n = 3 * n + 1 if n % 2 else n // 2
            count += 1
        return count

    @clary.kernel
    def collatz(out: Any) -> None:
        out[get_global_id(0)] = steps(get_global_id(0) + 27)

    for length in 3, 3001:
        out = np.zeros(length, np.int32)
        trial.launch(collatz, length, out)
        trial.expect(out, [steps(n + 27) for n in range(length)])


@probe()
def shared_updates(trial: Trial) -> None:
    @clary.kernel
    def tally(counts: Any, total: Any, keys: Any) -> None:
        i = get_global_id(0)
        counts[keys[i]] += 1
        total[0] += keys[i] % 2

    keys = trial.counts(4096 * max(trial.hardware.compute_units, 32), dtype=np.int32, below=64)
    for part in slice(None), slice(1, None), slice(None, None, -31):
        counts, total = clary.zeros(64, np.int32), clary.zeros(1, np.float32)
        trial.launch(tally, len(keys[part]), counts, total, clary.asarray(keys)[part])
        trial.expect(counts, np.bincount(keys[part], minlength=64))
        trial.expect(total, (keys[part] % 2).sum())


@probe()
def teams(trial: Trial) -> None:
    @clary.kernel
    def centre_rows(out: Any, where: Any, a: Any) -> None:
        i = get_global_id(0)
        total, best, at = 0.0, a[i, 0], 0
        for j in range(a.shape[1]):
            total += a[i, j]
            if a[i, j] > best:
                best, at = a[i, j], j
        where[i] = at
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] - total

    for length in 1024, 1001:
        a = trial.counts(37, length, below=500)
        out, where = np.zeros_like(a), np.zeros(len(a), np.int32)
        trial.launch(centre_rows, len(a), out, where, a)
        trial.expect(where, a.argmax(1))
        trial.expect(out, a - a.sum(1, keepdims=True))


@probe()
def updating_teams(trial: Trial) -> None:
    @clary.kernel
    def add_rows(totals: Any, keys: Any, a: Any) -> None:
        i = get_global_id(0)
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j]
        totals[keys[i]] += total

    a, keys = trial.counts(24, 4099), trial.counts(24, dtype=np.int32, below=3)
    totals = np.zeros(3, np.float32)
    trial.launch(add_rows, len(a), totals, keys, a)
    trial.expect(totals, np.bincount(keys, a.sum(1), 3))


@probe()
def nested_teams(trial: Trial) -> None:
    @clary.kernel
    def add_planes(out: Any, a: Any) -> None:
        i = get_global_id(0)
        total = 0.0
        for j in range(a.shape[1]):
            for k in range(a.shape[2]):
                total += a[i, j, k]
        out[i] = total

    a, out = trial.counts(2, 2000, 3), np.zeros(2, np.float32)
    trial.launch(add_planes, len(a), out, a)
    trial.expect(out, a.sum((1, 2)))


@probe()
def products(trial: Trial) -> None:
    @clary.kernel
    def multiply(out: Any, a: Any, b: Any) -> None:
        i, j = get_global_id(0), get_global_id(1)
        total = 0.0
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        out[i, j] = total

    tiles = math.isqrt(2 * trial.hardware.compute_units) + 1
    for side in (
        (128 * tiles - 3, 64 * tiles - 3, 32 * tiles - 3) if trial.hardware.scheduled_as == "gpu" else (125,)
    ):
        a, b = trial.counts(side, 67), trial.counts(67, side)
        out = np.zeros((side, side), np.float32)
        trial.launch(multiply, out.shape, out, a, b)
        trial.expect(out, a @ b)


@probe()
def local_memory(trial: Trial) -> None:
    trial.needs(trial.hardware.largest_group >= 16, "work-groups of 16")

    @clary.kernel
    def reverse_groups(out: Any, a: Any) -> None:
        tile = local_array(16, np.int32)
        tile[get_local_id(0)] = a[get_global_id(0)]
        barrier()
        out[get_global_id(0)] = tile[15 - get_local_id(0)]

    a = trial.counts(256, dtype=np.int32, below=1000)
    for step in 1, 2:
        out = np.zeros(256 // step, np.int32)
        trial.launch(reverse_groups, len(out), out, clary.asarray(a)[::step], local_size=16)
        trial.expect(out.reshape(-1, 16), a[::step].reshape(-1, 16)[:, ::-1])
