"""The tables and the plot."""

import statistics
from pathlib import Path

from harness import OUTLIER, duration, mean_without_outliers, table
from suite.problems import LIKE_ROWS
from suite.race import Result

Results = dict[str, Result]

TITLES = {
    "clary": "Clary",
    "unchecked": "Clary, unchecked",
    "opencl": "OpenCL C",
    "numba": "Numba prange",
    "numba-cuda": "Numba-CUDA",
    "cupy": "CuPy raw kernel",
    "triton": "Triton",
}


def rivals_in(results: Results) -> list[str]:
    return [rival for rival in TITLES if any(rival in result.seconds for result in results.values())]


def speed_ups(results: Results, over: str) -> dict[str, float]:
    return {name: ratio for name, result in results.items() if (ratio := result.speed_up(over))}


def times_table(results: Results) -> str:
    def cell(result: Result, rival: str) -> str:
        if rival not in result.seconds:
            return "failed" if rival in result.failures else "-"
        ratio = rival != "clary" and result.speed_up(rival)
        return duration(result.seconds[rival]) + (f" {ratio:5.2f}x" if ratio else "")

    rivals = rivals_in(results)
    rows = [
        [name, " x ".join(map(str, result.grid)), *(cell(result, rival) for rival in rivals)]
        for name, result in results.items()
    ]
    return table([["kernel", "grid", *map(TITLES.__getitem__, rivals)], *rows], text_columns=2)


def figures(results: Results, like: Results, peak: float | None) -> list[tuple[str, str]]:
    """`like` has the rows in which the peers have Clary's algorithms."""
    rows = []
    alike = {name: result for name, result in results.items() if name not in LIKE_ROWS} | like
    for rival in rivals_in(results):
        if rival == "clary" or not (ratios := speed_ups(results, rival)):
            continue
        mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
        count = f"geometric mean of {len(ratios)}"
        if rival == "unchecked":
            costs = f"{1 / mean - 1:+.1%} (worst {1 / ratios[worst] - 1:+.1%}, {worst})"
            rows.append((f"Cost of the checks, {count}", costs))
            continue
        title = f"Against {TITLES[rival]}"
        rows.append((f"{title}, geometric mean with no row above {OUTLIER}x", mean_without_outliers(ratios)))
        if like:
            rows.append(
                (f"{title}, the same with like algorithms", mean_without_outliers(speed_ups(alike, rival)))
            )
        rows.append((f"{title}, {count}", f"{mean:.2f}x (worst {ratios[worst]:.2f}x, {worst})"))
    if peak:
        rows.append(("Bandwidth of a float4 add", f"{peak / 1e9:.1f} GB/s"))
        for name in ("saxpy", "stencil2d"):
            if name in results and "clary" in results[name].seconds:
                rows.append((f"Share of it in {name}", f"{results[name].bandwidth('clary') / peak:.1%}"))
    return rows


def plot(results: Results, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.5), layout="constrained")
    axes = figure.subplots()
    names, peers = list(results), [rival for rival in rivals_in(results) if rival != "clary"]
    for position, rival in enumerate(peers):
        ratios, width = speed_ups(results, rival), 0.8 / len(peers)
        centres = [names.index(name) - 0.4 + (position + 0.5) * width for name in ratios]
        bars = axes.bar(centres, [r - 1 for r in ratios.values()], width, bottom=1, label=TITLES[rival])
        axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], fontsize=6)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}x")
    axes.set_xticks(range(len(names)), names)
    axes.set(title=title, ylabel="Clary's speed, with checks on, over each rival's")
    figure.legend(loc="outside lower center", ncols=len(peers))
    figure.savefig(path, dpi=150)
