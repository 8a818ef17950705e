"""Kernels with a long loop for each point, against the same text in Numba and against `schedule=False`.

A row's number is the length of its loop, or its count of columns. Beside a GPU, the sparse products are also
timed in cuSPARSE, through CuPy, and softmax and layer norm in PyTorch. Over 1, Clary is faster.
"""

import argparse
from typing import Any

import numpy as np

import clary
from applications import in_clary, in_numba
from harness import Work, duration, forget_tuning, launch_singly, median_seconds, show, table
from suite import long_loops
from suite.applications import Application, softmax, sparse_product


def in_library(application: Application) -> tuple[list[Work], Any] | None:
    if application.function is sparse_product:
        import cupy
        from cupyx.scipy.sparse import csr_matrix

        _, starts, columns, values, x = map(cupy.asarray, application.values)
        matrix = csr_matrix((values, columns, starts), (len(x), len(x)))
        return [Work(lambda: matrix @ x, cupy.cuda.Device().synchronize)], (matrix @ x).get()
    if application.function not in (softmax, long_loops.layer_norm):
        return None
    import torch

    _, a, *gain = (torch.from_numpy(value).cuda() for value in application.values)

    def start() -> Any:
        return torch.layer_norm(a, a.shape[1:], *gain) if gain else torch.softmax(a, 1)

    return [Work(start, torch.cuda.synchronize)], start().cpu().numpy()


def race(application: Application, rivals: list[str], rounds: int) -> list[str]:
    on_gpu = clary.default_device().kind == "gpu"
    entrants = {"Clary": in_clary(application, True)}
    if "plain" in rivals:
        entrants["plain"] = in_clary(application, False)
    if "numba" in rivals:
        entrants["numba"] = in_numba(application, on_gpu)
    if "library" in rivals and on_gpu and (library := in_library(application)):
        entrants["library"] = library
    found = entrants["Clary"][1]
    for name, (_, expected) in entrants.items():
        # A long sum in the written order is the less accurate.
        np.testing.assert_allclose(found, expected, atol=2e-3 * np.abs(found).max(), err_msg=name)
    works = {(name, k): work for name, (works, _) in entrants.items() for k, work in enumerate(works)}
    times = median_seconds({f"{name} {k}": work for (name, k), work in works.items()}, rounds)
    best = {name: min(t for key, t in times.items() if key.startswith(name)) for name in entrants}
    ratios = [f"{best[rival] / best['Clary']:.2f}x" if rival in best else "" for rival in rivals]
    speed = f"{application.moved / best['Clary'] / 1e9:.0f}" if application.moved else ""
    return [duration(best["Clary"]), speed, *ratios]


def main() -> None:
    forget_tuning()
    launch_singly()
    np.row_stack = np.vstack  # type: ignore[attr-defined]  # Numba-CUDA still asks for it.
    on_gpu = clary.default_device().kind == "gpu"
    titles = {"numba": "Numba", "plain": "schedule=False", "library": "library"}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192 if on_gpu else 2048, help="of a square matrix")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", nargs="+", default=[""], help="the starts of their names")
    parser.add_argument("--rivals", nargs="+", choices=titles, default=list(titles)[: 3 if on_gpu else 2])
    options = parser.parse_args()
    rows = [["kernel", "Clary", "GB/s", *(titles[rival] for rival in options.rivals)]]
    for name, make in long_loops.makers(options.side).items():
        if name.startswith(tuple(options.rows)):
            rows.append([name, *race(make(), options.rivals, options.rounds)])
    show(f"Long loops, side {options.side}", table(rows))


if __name__ == "__main__":
    main()
