"""Array code in `clary.numpy`, against the same text in other libraries and against a Clary kernel.

NumPy takes part on a CPU. CuPy, on a GPU, and `jax.jit` take part where they are installed. Every result is
checked against NumPy's before it is timed.
"""

import argparse
import importlib
import importlib.util
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import clary
import clary.numpy as cnp
from clary import get_global_id
from harness import Work, duration, forget_tuning, median_seconds, show, table

INNER = np.s_[1:-1, 1:-1]
EAST, WEST, NORTH, SOUTH = np.s_[1:-1, 2:], np.s_[1:-1, :-2], np.s_[2:, 1:-1], np.s_[:-2, 1:-1]
TITLES = {
    "clary": "Clary",
    "kernel": "a kernel",
    "unfused": "CLARY_FUSE=0",
    "numpy": "NumPy",
    "cupy": "CuPy",
    "jax": "jax.jit",
}
Arrays = tuple[Any, ...]


def put(array: Any, index: Any, value: Any) -> Any:
    """JAX has no writes in place."""
    if hasattr(array, "at"):
        return array.at[index].set(value)
    array[index] = value
    return array


# Each program takes a namespace and its arrays, and gives the arrays for its next run. The first is checked.


def jacobi(xp: Any, u: Any) -> Arrays:
    return (put(u, INNER, (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4),)


def softmax(xp: Any, out: Any, x: Any) -> Arrays:
    e = xp.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True), x


def distances(xp: Any, out: Any, x: Any, y: Any) -> Arrays:
    return xp.sqrt(((x[:, None] - y[None]) ** 2).sum(axis=2)), x, y


def residual(xp: Any, out: Any, x: Any, y: Any) -> Arrays:
    return ((x - y) ** 2).sum(keepdims=True), x, y


def cavity(xp: Any, u: Any, v: Any, p: Any) -> Arrays:
    """One step of the flow in a box with a moving lid, with 20 sweeps for the pressure."""
    h, nu = 2 / (len(u) - 1), 0.1
    dt = h * h / 4
    du_dx, du_dy = (u[EAST] - u[WEST]) / (2 * h), (u[NORTH] - u[SOUTH]) / (2 * h)
    dv_dx, dv_dy = (v[EAST] - v[WEST]) / (2 * h), (v[NORTH] - v[SOUTH]) / (2 * h)
    source = (du_dx + dv_dy) / dt - du_dx**2 - 2 * du_dy * dv_dx - dv_dy**2
    for _ in range(20):
        p = put(p, INNER, (p[EAST] + p[WEST] + p[NORTH] + p[SOUTH] - h * h * source) / 4)
        p = put(p, np.s_[:, -1], p[:, -2])
        p = put(p, 0, p[1])
        p = put(p, np.s_[:, 0], p[:, 1])
        p = put(p, -1, 0)

    def advanced(w: Any, pressure_drop: Any) -> Any:
        carried = u[INNER] * (w[INNER] - w[WEST]) + v[INNER] * (w[INNER] - w[SOUTH])
        spread = w[EAST] + w[WEST] + w[NORTH] + w[SOUTH] - 4 * w[INNER]
        return w[INNER] - dt / h * (carried + pressure_drop / 2) + nu * dt / (h * h) * spread

    new_u, new_v = advanced(u, p[EAST] - p[WEST]), advanced(v, p[NORTH] - p[SOUTH])
    return put(put(u, INNER, new_u), -1, 1), put(v, INNER, new_v), p


@clary.kernel
def jacobi_kernel(out: Any, u: Any) -> None:
    j, i = get_global_id(0), get_global_id(1)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        out[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4
    else:
        out[i, j] = u[i, j]


@clary.kernel
def softmax_kernel(out: Any, x: Any) -> None:
    i = get_global_id(0)
    e = np.exp(x[i] - x[i].max())
    out[i] = e / e.sum()


@clary.kernel
def distances_kernel(out: Any, x: Any, y: Any) -> None:
    j, i = get_global_id(0), get_global_id(1)
    out[i, j] = np.sqrt(((x[i] - y[j]) ** 2).sum())


class Case(NamedTuple):
    program: Callable[..., Arrays]
    arrays: Callable[[], list[Any]]
    launch: Callable[..., None] | None = None  # Of the kernel, which takes the result and then the inputs.


def cases(side: int) -> dict[str, Case]:
    def noise(*shapes: tuple[int, ...]) -> Callable[[], list[Any]]:
        return lambda: [
            np.random.default_rng(seed).random(shape, np.float32) for seed, shape in enumerate(shapes)
        ]

    def box(n: int) -> Callable[[], list[Any]]:
        return lambda: [put(np.zeros((n, n)), -1, 1), np.zeros((n, n)), np.zeros((n, n))]

    def sweep(out: Any, u: Any) -> None:
        jacobi_kernel[u.shape](out, u)

    square, small = (side, side), min(side, 300)
    return {
        "Jacobi step": Case(jacobi, noise(square), sweep),
        f"Jacobi step, {small}²": Case(jacobi, noise((small, small)), sweep),
        "softmax": Case(softmax, noise((1,), square), softmax_kernel[side]),
        "distances": Case(distances, noise((1,), (side, 3), (side, 3)), distances_kernel[square]),
        "sum of squares": Case(residual, noise((1,), square, square)),
        f"cavity flow, {side // 4}²": Case(cavity, box(side // 4)),
        f"cavity flow, {side // 16}²": Case(cavity, box(side // 16)),
    }


def repeated(run: Callable[..., Arrays], arrays: Arrays, wait: Callable[[Any], object]) -> tuple[Work, Any]:
    """Its first result comes too."""
    state = [run(*arrays)]
    first = state[0][0]

    def start() -> None:
        state[0] = run(*state[0])

    return Work(start, lambda: wait(state[0])), np.array(first.get() if hasattr(first, "get") else first)


def contender(name: str, case: Case, expected: Any) -> tuple[Work, Any]:
    def with_clary(*arrays: Any) -> Arrays:
        results = case.program(cnp, *arrays)
        clary._core.as_argument(results[0])  # A result that nothing needs would never be computed.
        return results

    def unfused(*arrays: Any) -> Arrays:
        os.environ["CLARY_FUSE"] = "0"
        results = with_clary(*arrays)
        os.environ["CLARY_FUSE"] = "1"
        return results

    def by_kernel(out: Any, *inputs: Any) -> Arrays:
        assert case.launch is not None
        case.launch(out, *inputs)
        return out, *inputs

    hosts = case.arrays()
    if name == "numpy":
        return repeated(lambda *arrays: case.program(np, *arrays), tuple(hosts), lambda _: None)
    if name == "cupy":
        cupy = importlib.import_module("cupy")
        arrays = tuple(map(cupy.asarray, hosts))
        return repeated(
            lambda *given: case.program(cupy, *given), arrays, lambda _: cupy.cuda.Device().synchronize()
        )
    if name == "jax":
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        compiled = jax.jit(
            lambda *given: case.program(jax.numpy, *given)[: 1 if hosts[0].size == 1 else None]
        )
        return repeated(
            lambda *given: (*(new := compiled(*given)), *given[len(new) :]),
            tuple(map(jax.numpy.asarray, hosts)),
            jax.block_until_ready,
        )
    if name == "kernel":
        hosts = [np.empty_like(expected), *(host for host in hosts if host.size > 1)]
    run = {"clary": with_clary, "unfused": unfused, "kernel": by_kernel}[name]
    return repeated(run, tuple(map(cnp.asarray, hosts)), lambda _: clary.default_device().finish())


def race(case: Case, rivals: list[str], rounds: int) -> Iterator[str]:
    expected, works = case.program(np, *case.arrays())[0], {}
    for name in ["clary", *rivals]:
        if name != "kernel" or case.launch:
            began = time.perf_counter()
            works[name], first = contender(name, case, expected)
            if name == "clary":
                yield f"{time.perf_counter() - began:.1f} s"
            np.testing.assert_allclose(first, expected, rtol=1e-4, atol=1e-9, err_msg=name)
    seconds = median_seconds(works, rounds)
    yield duration(seconds["clary"])
    yield from (f"{seconds[name] / seconds['clary']:.2f}x" if name in seconds else "" for name in rivals)


def host_times(rounds: int) -> list[list[str]]:
    """The Jacobi step's launches stay few, so that the host never waits for the device."""
    a, u = cnp.asarray(np.ones((8, 8), np.float32)), cnp.asarray(np.ones((300, 300), np.float32))
    rows = []
    for name, action, count in [
        ("a + a", lambda: a + a, 1000),
        ("a * 2.5", lambda: a * 2.5, 1000),
        ("np.sqrt(a)", lambda: cnp.sqrt(a), 1000),
        ("a[1:-1, 2:]", lambda: a[1:-1, 2:], 1000),
        ("Jacobi step, 300²", lambda: jacobi(cnp, u), 50),
    ]:
        times = []
        for _ in range(3 * rounds):
            u.device.finish()
            began = time.perf_counter()
            for _ in range(count):
                action()
            times.append((time.perf_counter() - began) / count)
        rows.append([name, duration(float(np.median(times)))])
    return rows


def main() -> None:
    forget_tuning()
    os.environ["CLARY_FUSE"] = "1"  # A variable that is added later could crash a driver's thread in getenv.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    on_gpu = clary.default_device().kind == "gpu"
    peers = [name for name in ("cupy" if on_gpu else "numpy", "jax") if importlib.util.find_spec(name)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192 if on_gpu else 2048, help="of a square array")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", nargs="+", default=[""], help="the starts of their names")
    parser.add_argument("--rivals", nargs="*", choices=list(TITLES)[1:], default=["kernel", *peers])
    options = parser.parse_args()
    rows = [["program", "first run", *(TITLES[name] for name in ["clary", *options.rivals])]]
    for name, case in cases(options.side).items():
        if name.startswith(tuple(options.rows)):
            rows.append([name, *race(case, options.rivals, options.rounds)])
    show(f"Array code, side {options.side}. A ratio above 1 means that Clary's is faster", table(rows))
    show("The host's time", table(host_times(options.rounds)))


if __name__ == "__main__":
    main()
