"""Random contractions: any spelling, type, layout and size, tiled for a CPU or a GPU, against the plain form.

Run it with a kind of device, a first seed and a count.
"""

import itertools
import sys

import numpy as np
from launches import kernel_of

import clary
from clary import _core
from clary._frontend.passing import settled
from clary._launch.host_arrays import upload_arrays
from clary._request import Schedule

DTYPES = [np.float32, np.float32, np.float64, np.int32, np.int64, np.uint8, np.float16, np.complex64]
# The first value of `t`, and a trip. A and B are the elements. The last ones need an order.
LOOPS = [
    ("0", "t += A * B"),
    ("bias[j]", "t += A * B * w[k]"),
    ("c[C]", "t = t - A * B"),
    ("0", "t += (A - B) * (A - B) + bias[j] * (k == i)"),
    ("0", "t += A * B; u += A"),
    ("99", "if A + B < t: t = A + B; u = w[k]"),
    ("0", "if A > 1: t += B"),
    ("0", "u = max(u, A); t += B if k < j else u"),
]
ENDS = [
    "c[C] = t",
    "c[C] = 2 * t + 3 * c[C] + u",
    "c[C] = t + bias[j] + u; extra[(z * n + i) * m + j] = u",
    "if i != j: c[C] += t",
]
RANGES = ["range(k_count)", "range(1, k_count)", "range(k_count - 1, -1, -1)", "range(0, k_count, 2)"]
# What follows a loop's head, which may make a nest of it.
INNER = ["", "", "for again in range(k_count // 17):"]
# A condition on the point, and how much larger than the result the grid may then be.
GUARDS = [("True", 0), ("True", 0), ("i < n and j < m", 9), ("i > 0 and j > 1", 0)]


def laid_out(random, array):
    """The same values on the device, with the last two axes swapped, stepped or reversed in memory."""
    choice = random.integers(5)
    if choice == 0:
        return clary.asarray(np.ascontiguousarray(array.swapaxes(1, 2))).transpose(0, 2, 1)
    if choice == 1:
        return clary.asarray(array.repeat(2, axis=2))[:, :, ::2]
    if choice == 2:
        return clary.asarray(np.ascontiguousarray(array[:, ::-1, ::-1]))[:, ::-1, ::-1]
    return clary.asarray(array)


def random_product(seed, least, most):
    """A kernel, its text, its grid, and a function that makes its arguments."""
    random = np.random.default_rng(seed)

    def pick(choices):
        return choices[random.integers(len(choices))]

    dtype = pick(DTYPES)
    (first, trip), end, (guard, spare) = (
        pick(LOOPS[: 5 if dtype is np.complex64 else None]),
        pick(ENDS),
        pick(GUARDS),
    )
    is_flat, order = random.random() < 0.25, pick(list(itertools.permutations(range(3))))
    batch, (n, m), k_count = (
        int(random.integers(1, 3)),
        random.integers(least, most, 2).tolist(),
        pick([34, 47, 64, most * 3]),
    )
    elements = {"A": "a[z, i, k]", "B": "b[z, k, j]", "C": "z, i, j"}
    if is_flat:
        elements = {
            "A": "a[(z * n + i) * k_count + k]",
            "B": "b[(z * k_count + k) * m + j]",
            "C": "(z * n + i) * m + j",
        }
    text = f"""
        z, i, j = {", ".join(f"get_global_id({axis})" for axis in order)}
        if {guard}:
            t, u = {first} + 0 * bias[0], 0 * bias[0]
            for k in {pick(RANGES)}:
                {pick(INNER)}
                    {trip}
            {end}
    """
    for letter, element in elements.items():
        text = text.replace(letter, element)
    sizes = batch, n + int(random.integers(spare + 1)), m + int(random.integers(spare + 1))
    grid = tuple(sizes[order.index(axis)] for axis in range(3))

    def arguments():
        # Small whole numbers, whose sums are exact.
        random = np.random.default_rng(seed)

        def values(*shape):
            parts = random.integers(0, 3, (2, *shape))
            return (parts[0] + 1j * parts[1] if dtype is np.complex64 else parts[0]).astype(dtype)

        matrices = values(batch, n, m), values(batch, n, k_count), values(batch, k_count, m)
        c, a, b = (clary.asarray(x.ravel()) if is_flat else laid_out(random, x) for x in matrices)
        return (
            c,
            *map(clary.asarray, (values(batch * n * m), values(m), values(k_count))),
            a,
            b,
            n,
            m,
            k_count,
        )

    return kernel_of("c, extra, bias, w, a, b, n, m, k_count", text), text, grid, arguments


def launch_as(kind, schedule, kernel, grid, *arguments, float_lanes=8):
    """Runs code that is written for a CPU or a GPU, on whichever device there is, and gives its `explain`."""
    backend = clary.default_device()._backend
    job = settled(kernel._signature.for_launch(arguments, grid, None)).with_options(0, **schedule)
    own, backend.target = backend.target, _core.Target(kind, float_lanes=float_lanes)
    try:
        built = backend.build([job])[0]
    finally:
        backend.target = own
    launcher = built.launcher(kernel.__name__)
    values = upload_arrays(launcher, arguments).values
    launcher.launch(grid, None, values)
    return built.explain(kernel.__name__, launcher.variant(grid, None, values))


def check(kind, seed, side=32, most=80):
    kernel, text, grid, arguments = random_product(seed, side + 2, most)
    found, expected = arguments(), arguments()
    tiled = Schedule(family="tiled", size=side if kind == "gpu" else 0)
    explained = launch_as(kind, {"fixed": tiled}, kernel, grid, *found, float_lanes=(16, 8, 16, 4)[seed % 4])
    assert explained.startswith("a tiled product"), f"seed {seed}:{text}\n{explained}"
    launch_as("cpu", {"schedule": False}, kernel, grid, *expected)
    for got, wanted in zip(found[:2], expected[:2], strict=True):
        np.testing.assert_array_equal(got.numpy(), wanted.numpy(), f"seed {seed}:{text}")


if __name__ == "__main__":
    for seed in range(int(sys.argv[2]), int(sys.argv[2]) + int(sys.argv[3])):
        check(sys.argv[1], seed, *map(int, sys.argv[4:]))
