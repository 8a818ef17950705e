"""Probes of the parts of the language, and of the engines that are built on it."""

import importlib.util
import math
import os
import tempfile
from typing import Any, cast

import numpy as np

import clary
from clary import get_global_id, get_local_id
from clary._check.probe import Trial, WrongAnswerError, probe
from clary._check.schedules import smooth, smoothed


@probe(remedy="CLARY_FUSE=0")
def fusion_over_time(trial: Trial) -> None:
    old = trial.random.random((150, 260), np.float32)
    new = old.copy()
    a, b = clary.asarray(old), clary.asarray(new)
    setting = os.environ.get("CLARY_FUSE", "")
    os.environ["CLARY_FUSE"] = "0" if setting == "0" else "always"
    fused_before = a.device.queue.fusion_status()[0]
    try:
        for _ in range(100):
            smooth[old.shape](b, a)
            smoothed(new, old)
            a, b, old, new = b, a, new, old
        trial.notes.append("fused" if a.device.queue.fusion_status()[0] > fused_before else "not fused")
    finally:
        os.environ["CLARY_FUSE"] = setting
    trial.expect(a, old, 1e-5)
    trial.expect(b, new, 1e-5)


@probe(remedy="CLARY_FUSE=0")
def array_expressions(trial: Trial) -> None:
    host = trial.counts(70, 130)
    results = []
    for a in clary.asarray(host), host:
        a[1:-1] = (a[:-2] - a[2:, ::-1]) * a[0] + abs(a[1:-1] - 7)
        results.append((a * a).sum(axis=1))
    trial.expect(results[0], results[1], 1e-5)


@probe()
def sums_and_scans(trial: Trial) -> None:
    a = trial.counts(300_001, dtype=np.int32)
    trial.expect(clary.sum(a), a.sum())
    trial.expect(clary.cumsum(clary.asarray(a)), a.cumsum())


@probe()
def sorting(trial: Trial) -> None:
    a = trial.counts(100_003, dtype=np.int16, below=30_000)
    trial.expect(clary.sort(clary.asarray(a)), np.sort(a))


@probe()
def gradient(trial: Trial) -> None:
    @clary.kernel
    def edges(out: Any, a: Any) -> None:
        y, x = get_global_id(0), get_global_id(1)
        # A loop that waited for `x == 0` in the adjoint has crashed NVIDIA's compiler.
        out[y, x] = a[y, 1] if x == 0 else a[y, x] * a[y, x - 1]

    def apply(a: clary.Array) -> clary.Array:
        out = clary.zeros_like(a)
        edges[a.shape](out, a)
        return out

    a, weights = trial.counts(20, 50), trial.counts(20, 50)
    expected = np.zeros_like(a)
    expected[:, 1:] += weights[:, 1:] * a[:, :-1]
    expected[:, :-1] += weights[:, 1:] * a[:, 1:]
    expected[:, 1] += weights[:, 0]
    _, pull_back = clary.vjp(apply, clary.asarray(a))
    trial.expect(pull_back(clary.asarray(weights))[0], expected)


@probe()
def integers(trial: Trial) -> None:
    def results(a: int, b: int) -> tuple[int, ...]:
        return a // b, a % b, a * b, a >> (b & 31), (a & 255) << (b & 31), abs(a) ^ b, int(a < b)

    @clary.kernel
    def calculate(out: Any, a: Any, b: Any) -> None:
        i = get_global_id(0)
        for column, value in enumerate(results(a[i], b[i])):
            out[column, i] = value

    a, b = trial.random.integers(-(2**40), 2**40, 500), trial.random.integers(-(2**20), 2**20, 500) | 1
    out = np.zeros((7, 500), np.int64)
    trial.launch(calculate, 500, out, a, b)
    trial.expect(out.T, [*map(results, a.tolist(), b.tolist())])


@probe()
def floats(trial: Trial) -> None:
    def results(x: float) -> tuple[float, ...]:
        rounded = round(x * 4) + math.floor(x)
        return math.exp(x), math.log(abs(x) + 1), math.sqrt(abs(x)), math.atan2(x, 2), x % 1.5, rounded

    @clary.kernel
    def calculate(out: Any, a: Any) -> None:
        i = get_global_id(0)
        for column, value in enumerate(results(a[i])):
            out[column, i] = value

    a, out = np.arange(-160, 160, dtype=np.float32) / 16, np.zeros((6, 320), np.float32)
    trial.launch(calculate, len(a), out, a)
    trial.expect(out.T, [*map(results, a.tolist())], 1e-5)


@probe()
def small_arrays_and_records(trial: Trial) -> None:
    @clary.kernel
    def rank(items: Any, rows: Any, shift: Any) -> None:
        i = get_global_id(0)
        row = clary.private_array(150, np.int32)
        for k in range(150):
            row[rows[i, k]] += k
        items[i].best = row.argmax()
        items[i].weight += shift.weight * (rows[i, :3] * 2).sum()

    record = np.dtype([("best", np.int16), ("weight", np.float32)], align=True)
    rows, items = trial.counts(50, 150, dtype=np.int32, below=150), np.ones(50, record)
    trial.launch(rank, 50, items, rows, np.array([(0, 0.5)], record)[0])
    trial.expect(items["best"], [np.bincount(row, np.arange(150)).argmax() for row in rows])
    trial.expect(items["weight"], 1 + rows[:, :3].sum(1))


@probe()
def bounds_faults(trial: Trial) -> None:
    @clary.kernel
    def scatter(out: Any, places: Any) -> None:
        out[places[get_global_id(0)]] = 1

    whole, places = clary.zeros(3000, np.int32), np.arange(-500, 500)
    places[777] = 1234
    trial.expect_fault(IndexError, "1234", scatter, 1000, whole[1000:2000], clary.asarray(places))
    trial.expect(whole[2000:], 0)


@probe()
def atomics(trial: Trial) -> None:
    @clary.kernel
    def contend(counts: Any, slots: Any, total: Any, flags: Any) -> None:
        i = get_global_id(0)
        slots[clary.atomic_add(counts, 0, 1)] = i
        clary.atomic_max(counts, 1, i)
        clary.atomic_add(total, 0, 0.5)
        flags[i % 7] += 1

    counts, slots = np.zeros(2, np.int32), np.zeros(1500, np.int32)
    total, flags = np.zeros(1, np.float32), np.zeros(7, np.uint8)
    trial.launch(contend, 1500, counts, slots, total, flags)
    trial.expect([*counts, *total], [1500, 1499, 750])
    trial.expect(np.sort(slots), np.arange(1500))
    trial.expect(flags, np.bincount(np.arange(1500) % 7))


@probe()
def group_functions(trial: Trial) -> None:
    @clary.kernel
    def combine(out: Any, a: Any) -> None:
        i = get_global_id(0)
        out[0, i] = clary.group_sum(a[i])
        out[1, i] = clary.group_scan(a[i])
        out[2, i] = clary.group_broadcast(a[i] + get_local_id(0), 0)

    size = min(64, trial.hardware.largest_group)
    a, out = trial.counts(5, size, dtype=np.int32), np.zeros((3, 5, size), np.int32)
    trial.launch(combine, a.size, out.reshape(3, -1), a.ravel(), local_size=size)
    trial.expect(out, np.broadcast_arrays(a.sum(1, keepdims=True), a.cumsum(1), a[:, :1]))


@probe()
def textures(trial: Trial) -> None:
    @clary.kernel
    def shift(out: Any, texture: Any) -> None:
        y, x = get_global_id(0), get_global_id(1)
        out[y, x] = texture.sample(y + 0.5, x - 0.25)

    a = trial.counts(24, 40)
    for border, mode, images in ("clamp", "edge", True), ("wrap", "wrap", True), ("zero", "constant", False):
        padded = np.pad(a, 1, cast(Any, mode))
        rows = (padded[1:-1] + padded[2:]) / 2
        out = np.zeros_like(a)
        trial.launch(shift, a.shape, out, clary.Texture(a, border=border, images=images))
        trial.expect(out, 0.25 * rows[:, :-2] + 0.75 * rows[:, 1:-1], 0.06 if images else 0)


@probe()
def printing(trial: Trial) -> None:
    @clary.kernel
    def show(a: Any) -> None:
        print("seen", a[0], a[1] > 0, f"{a[1] / 4:.2f}")

    with tempfile.TemporaryFile() as caught, os.fdopen(os.dup(1), "wb") as usual:
        os.dup2(caught.fileno(), 1)
        try:
            trial.launch(show, 1, np.array([-(2**40), 3]))
        finally:
            os.dup2(usual.fileno(), 1)
        caught.seek(0)
        if (text := caught.read()) != b"seen -1099511627776 True 0.75\n":
            raise WrongAnswerError(f"the device printed {text!r}")


@probe()
def transfers(trial: Trial) -> None:
    host = trial.counts(6, 7, 9, dtype=np.int16)
    a = clary.asarray(host)
    trial.expect(a[1::2, 2:, 4:], host[1::2, 2:, 4:])
    a[2], a[:2] = 5, a[4:]
    host[2], host[:2] = 5, host[4:]
    with a.map() as mapped:
        mapped[3] = host[3] = 7
    trial.expect(a, host)


@probe(remedy="CLARY_CACHE_SIZE=0")
def saved_programs(trial: Trial) -> None:
    trial.needs(os.environ.get("CLARY_CACHE_SIZE") != "0", "the cache")
    device, a = clary.default_device(), np.arange(100, dtype=np.int32)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "triple.clb")
        device.compile("kernel void triple(global int* a) { a[get_global_id(0)] *= 3; }").save(path)
        device.load(path)["triple"](device.queue, 100, None, a)
    trial.expect(a, 3 * np.arange(100))


@probe(remedy="POCL_WORK_GROUP_METHOD=cbs")
def fourier_transforms(trial: Trial) -> None:
    trial.needs(importlib.util.find_spec("pyvkfft") is not None, "pyvkfft")
    from clary.numpy import fft

    a = trial.counts(2 * 17, dtype=np.complex64)
    trial.expect(fft.fft(clary.asarray(a)), np.fft.fft(a), 1e-3)
