"""What `clary run` adds to opening a device, and what a chain gains by staying on it."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import clary
from harness import Work, batch_seconds, duration, show, table

FRAMES_IN_FILES = 8

MIX = """
kernel void mix_two(global const float* a, global const float* b, global float* out) {
    size_t i = get_global_id(0);
    out[i] = a[i] + 2 * b[i];
}
"""

MIX_IN_PYTHON = """
import clary

@clary.kernel
def mix_two(a, b, out):
    i = clary.get_global_id(0)
    out[i] = a[i] + 2 * b[i]
"""

BASELINES = {
    "Python and NumPy": "import numpy",
    "and clary, with the device open": "import clary; clary.default_device().finish()",
}


@clary.kernel
def square(out, image):
    y, x = clary.get_global_id(0), clary.get_global_id(1)
    out[y, x] = image[y, x] * image[y, x]


STAGES = [
    ("opencl", {"kernel": square}),
    ("blur", {}),
    ("calculate", {"expression": "sqrt(v + 1)"}),
    ("blur", {}),
    ("calculate", {"expression": "2 * v - 1"}),
]


def blurred(image):
    weights = np.exp(-0.5 * np.arange(-2, 3) ** 2)
    for _ in range(2):
        padded = np.pad(image, ((2, 2), (0, 0)), mode="edge")
        image = sum(w * padded[i : i + len(image)] for i, w in enumerate(weights / weights.sum())).T
    return image


def medians(works, runs):
    """After a first run of each, which fills the cache."""
    rounds = [[batch_seconds(Work(work)) for work in works] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def startup(folder, runs):
    a, b = np.random.default_rng(0).random((2, 1000), np.float32)
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    (folder / "mix.cl").write_text(MIX)
    (folder / "mix.py").write_text(MIX_IN_PYTHON)
    environment = {**os.environ, "CLARY_CACHE_DIR": str(folder / "cache")}
    environment.pop("CLARY_CACHE_SIZE", None)

    def python(*words):
        return lambda: subprocess.run([sys.executable, *words], env=environment, check=True)

    def clary_run(name):
        files = ["-i", folder / "a.npy", "-i", folder / "b.npy", "-o", folder / f"{name}.npy"]
        return python("-m", "clary", "run", folder / name, *files)

    names = ["mix.cl", "mix.py"]
    works = [*(python("-c", script) for script in BASELINES.values()), *map(clary_run, names)]
    times = medians(works, runs)
    for name in names:
        np.testing.assert_allclose(np.load(folder / f"{name}.npy"), a + 2 * b, rtol=1e-6)
    rows = [("", "time", "beyond NumPy", "beyond an open device")]
    for title, seconds in zip([*BASELINES, *(f"clary run {name}" for name in names)], times, strict=True):
        rows.append((title, duration(seconds), *(f"{seconds - baseline:+.3f} s" for baseline in times[:2])))
    return rows


def chain(stages, source, sink):
    graph = clary.Graph()
    last = graph.add("read", **source)
    for kind, properties in stages:
        last = graph.add(kind, last, **properties)
    graph.add("write", last, **sink)
    return graph


def five_stages(label, places, load, frames, runs):
    """`places` gives the properties with which to read and write each of four stacks."""
    start, chained, one, other = places
    whole = chain(STAGES, start[0], chained[1])
    stops = [start, one, other, one, other, one]
    apart = [chain([stage], stops[i][0], stops[i + 1][1]) for i, stage in enumerate(STAGES)]
    together, separately = medians([whole.run, lambda: [graph.run() for graph in apart]], runs)

    result = load(chained[1])
    assert np.array_equal(result, load(one[1]))
    expected = 2 * blurred(np.sqrt(blurred(frames[-1] ** 2) + 1)) - 1
    np.testing.assert_allclose(result[-1], expected, rtol=1e-5)
    count = len(frames)
    return (label, duration(separately / count), duration(together / count), f"{separately / together:.2f}x")


def main():
    device = clary.default_device()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--side", type=int, default=2048 if device.kind == "gpu" else 512, help="of a frame")
    parser.add_argument("--frames", type=int, default=32)
    options = parser.parse_args()
    frames = np.random.default_rng(0).random((options.frames, options.side, options.side), np.float32)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        show("A fresh process with warm caches", table(startup(folder, options.runs)))

        arrays = [({"data": data},) * 2 for data in (frames, *(frames.copy() for _ in range(3)))]
        paths = [folder / f"{number}.npy" for number in range(4)]
        np.save(paths[0], frames[:FRAMES_IN_FILES])
        files = [({"path": path}, {"filename": path}) for path in paths]
        rows = [
            ("each frame", "as five graphs", "as one graph", "speed-up"),
            five_stages("host memory", arrays, lambda sink: sink["data"], frames, options.runs),
            five_stages(
                ".npy files",
                files,
                lambda sink: np.load(sink["filename"]),
                frames[:FRAMES_IN_FILES],
                options.runs,
            ),
        ]
    show(f"Clary against itself: five stages over float32 frames of shape {frames.shape}", table(rows))


if __name__ == "__main__":
    main()
