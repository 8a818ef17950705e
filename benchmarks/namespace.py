"""Linear algebra, transforms and other functions of `clary.numpy`, against NumPy or, on a GPU, CuPy.

The arrays are float64. Every result is checked against the rival's before it is timed.
"""

import argparse
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import clary
import clary.numpy as cnp
from harness import Work, duration, forget_tuning, median_seconds, show, table

BATCH = 0.12  # Seconds. The threads of OpenBLAS spin for a tenth of one after a call.


class Case(NamedTuple):
    name: str
    shape: tuple[int, ...]
    run: Callable[[Any, Any], Any]  # It takes a namespace and an array.
    is_positive: bool = False  # Whether the matrices must be positive definite.
    is_random: bool = False  # Then only the results' spreads are compared.


def cases(side: int) -> list[Case]:
    square, many, some = (side, side), side * side // 16, max(side * side // 2048, 1)
    return [
        Case("solve", square, lambda xp, a: xp.linalg.solve(a, a[:, :1])),
        Case("solve", (side // 4, side // 4), lambda xp, a: xp.linalg.solve(a, a[:, :1])),
        Case("inv", square, lambda xp, a: xp.linalg.inv(a)),
        Case("cholesky", square, lambda xp, a: xp.linalg.cholesky(a), is_positive=True),
        Case("inv", (many, 3, 3), lambda xp, a: xp.linalg.inv(a), is_positive=True),
        Case("det", (many, 4, 4), lambda xp, a: xp.linalg.det(a)),
        Case("inv", (some, 24, 24), lambda xp, a: xp.linalg.inv(a), is_positive=True),
        Case("a @ a", (many, 3, 3), lambda xp, a: a @ a),
        Case("a @ a", (some, 24, 24), lambda xp, a: a @ a),
        Case("a @ v", (2 * side, 2 * side), lambda xp, a: a @ a[0]),
        Case("v @ a", (2 * side, 2 * side), lambda xp, a: a[0] @ a),
        Case("fft2", (side // 2, side // 2), lambda xp, a: xp.fft.fft2(a)),
        Case("rfft2", (side // 2, side // 2), lambda xp, a: xp.fft.rfft2(a)),
        Case("histogram", (side * side,), lambda xp, a: xp.histogram(a, 100)[0]),
        Case("convolve, with 31", (side * side,), lambda xp, a: xp.convolve(a, a[:31])),
        Case("median", (side * side // 4,), lambda xp, a: xp.median(a)),
        Case("randn", (side * side,), lambda xp, a: xp.random.randn(a.size), is_random=True),
    ]


def race(case: Case, rival: Any, rounds: int) -> list[str]:
    host = np.random.default_rng(0).normal(size=case.shape)
    if case.is_positive:
        host = host + host.swapaxes(-1, -2) + (8 + 4 * case.shape[-1] ** 0.5) * np.eye(case.shape[-1])
    ours, theirs = cnp.asarray(host), rival.asarray(host)
    found, expected = case.run(cnp, ours).numpy(), case.run(rival, theirs)
    expected = expected if rival is np else expected.get()
    if case.is_random:
        assert abs(found.std() - expected.std()) < 8 / found.size**0.5
    else:
        assert np.linalg.norm(found - expected) <= 1e-8 * np.linalg.norm(expected), case.name
    works = {
        # A result that nothing needs would never be computed.
        "clary": Work(lambda: clary._core.as_argument(case.run(cnp, ours)), ours.device.finish),
        "rival": Work(
            lambda: case.run(rival, theirs),
            (lambda: None) if rival is np else rival.cuda.Device().synchronize,
        ),
    }
    seconds = median_seconds(works, rounds, BATCH, warm_ups=1)
    shape = " x ".join(map(str, case.shape))
    return [case.name, shape, duration(seconds["clary"]), f"{seconds['rival'] / seconds['clary']:.2f}x"]


def main() -> None:
    forget_tuning()
    on_gpu = clary.default_device().kind == "gpu"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096 if on_gpu else 2048, help="of a large matrix")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", nargs="+", default=[""], help="the starts of their names")
    parser.add_argument("--rival", choices=["numpy", "cupy"], default="cupy" if on_gpu else "numpy")
    options = parser.parse_args()
    rival = importlib.import_module(options.rival)
    rows = [["function", "shape", "Clary", options.rival]]
    rows += [
        race(case, rival, options.rounds)
        for case in cases(options.side)
        if case.name.startswith(tuple(options.rows))
    ]
    show("clary.numpy. A ratio above 1 means that Clary's is faster", table(rows, text_columns=2))


if __name__ == "__main__":
    main()
