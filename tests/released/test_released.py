"""What Clary 0.1 stored still opens, and what it offered is still there. store.py wrote the files."""

import functools
import hashlib
import importlib
import json
import pickle
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import store

import clary
from clary import get_global_id
from clary._backends import tuning_results
from clary._frontend.job import transpiler
from clary._request import Schedule
from support import ROOT

STORED = Path(__file__).parent / "0.1"


@pytest.fixture(scope="module")
def launch():
    device = clary.Device()
    program = device.load(STORED / "kernels.clb")
    return lambda name, grid, *arguments, group=None: program[name](device.queue, grid, group, *arguments)


def test_a_bundle_runs_each_of_its_variants(launch):
    field = np.random.default_rng(0).random((70, 140), np.float32)
    for old in field, field[:5, :3], field[:, ::2].T:
        new = np.zeros(old.shape, np.float32)
        launch("relax", old.shape, new, old, 0.25)
        expected = (old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]) / 4
        np.testing.assert_allclose(new, np.pad(expected, 1), rtol=1e-6)


def test_a_bundle_takes_vectors_records_and_work_groups(launch):
    lanes = np.arange(32, dtype=np.float32).reshape(2, 4, 4)
    vectors = clary.asarray(lanes.reshape(8, 4), clary.cl.float4)
    launch("reverse", [8], vectors, group=[4])
    np.testing.assert_array_equal(vectors.numpy().view(np.float32), lanes[:, ::-1].ravel())

    particles = np.array([((1, 2), 3), ((4, 5), 6)], np.dtype([("at", "f4", 2), ("mass", "f8")], align=True))
    out = np.zeros(2, np.float32)
    launch("weigh", [2], out, particles)
    assert out.tolist() == [6, 30]


def test_a_bundle_words_its_faults(launch):
    bins = np.zeros(3, np.int32)
    launch("count", [4], bins, np.array([0, 5, 4, -1], np.int32), 2)
    assert bins.tolist() == [1, 0, 3]
    for value, width, error, message in [
        (6, 2, IndexError, "index 3 is out of bounds for 'bins' with size 3"),
        (1, 0, ZeroDivisionError, "kernels.py"),
        (99, 50, AssertionError, "99 is reserved"),
    ]:
        with pytest.raises(error, match=message):
            launch("count", [1], bins, np.array([value], np.int32), width)


def test_a_bundle_of_c(device):
    numbers = np.zeros(3, np.int32)
    device.load(STORED / "fill.clb").fill(device.queue, [3], None, numbers)
    assert numbers.tolist() == [7, 7, 7]


def test_a_graph_file(tmp_path):
    for name in "sharpen.toml", "stack.npy":
        shutil.copy(STORED / name, tmp_path)
    clary.Graph.load(tmp_path / "sharpen.toml").run()
    np.testing.assert_allclose(np.load(tmp_path / "sharp.npy"), np.load(STORED / "sharp.npy"), atol=1e-5)


def saxpy(y, x):
    y[get_global_id(0)] += 2 * x[get_global_id(0)]


def place_tuning_result(folder, code, hardware, **changes):
    """0.1 named the file after the C that it timed, and the device."""
    identity = "\0".join([code, hardware.name, hardware.platform, hardware.driver])
    name = hashlib.blake2b(identity.encode(), digest_size=16).hexdigest()
    (folder / "tuning").mkdir()
    record = json.loads((STORED / "tuning.json").read_text())
    (folder / "tuning" / f"{name}.json").write_text(json.dumps({**record, **changes}))


def test_a_tuning_result(tmp_path, monkeypatch, device):
    monkeypatch.setenv("CLARY_CACHE_DIR", str(tmp_path))
    assert tuning_results.recall(str(STORED / "tuning.json")) == Schedule(16, 1)
    y, x = np.ones(4096, np.float32), np.ones(4096, np.float32)
    job = clary.kernel(saxpy)._signature.for_values((y, x)).job()
    code = transpiler([job]).tuned_form(device._backend.target).source
    place_tuning_result(tmp_path, code, device._backend.hardware)
    assert "16 points" in clary.kernel(saxpy)[4096].explain(y, x)


def test_a_tuned_work_group(tmp_path, write, run_clary, device):
    code = "kernel void sizes(global int* a) { a[get_global_id(0)] = SCALE * get_local_size(0); }"
    write("sizes.cl", code)
    place_tuning_result(tmp_path, f"sizes(12,){code}", device._backend.hardware, lanes=0, group=[3, 1, 1])
    run_clary("run", "sizes.cl", "-DSCALE=10", "-o", "a.npy", "--shape", "a=12", CLARY_CACHE_DIR=tmp_path)
    assert np.load(tmp_path / "a.npy").tolist() == [30] * 12


def test_pickled_arrays():
    arrays = pickle.loads((STORED / "arrays.pickle").read_bytes())
    assert all(isinstance(array, clary.Array) for array in arrays.values())
    assert arrays["strided"].tolist() == np.arange(12.0).reshape(3, 4).T[1:].tolist()
    assert arrays["vectors"].dtype == clary.cl.float3.dtype
    assert arrays["vectors"].numpy()["z"].tolist() == [2, 5]
    assert arrays["records"].tolist() == [(1, 2.5)]


@pytest.mark.parametrize("path", sorted(STORED.glob("functions-*.pickle")), ids=lambda path: path.stem)
def test_pickled_functions(path):
    if path.stem != "functions-{}.{}".format(*sys.version_info):
        with pytest.raises(clary.BuildError, match="Use the same versions"):  # They hold bytecode.
            pickle.loads(path.read_bytes())
        return
    functions = pickle.loads(path.read_bytes())
    out = np.zeros(3, np.float32)
    functions["kernel"][3](out, np.array([4, 8, 16], np.float32))
    np.testing.assert_allclose(out, [5, 9, 14], rtol=1e-5)
    assert functions["elementwise"](clary.asarray([3.0, 5.0]), clary.asarray([4.0, 12.0])).tolist() == [5, 13]


# A pickle names a class or a function by its module, also one that is only in a kernel's globals.
RELEASED_MODULES = {
    "clary": "BuildError CompileError DeviceError Graph",
    "clary._algorithms.maps": "Elementwise elementwise",
    "clary._algorithms.reductions": "all any argmax argmin dot max mean min reduce sum",
    "clary._algorithms.scans": "cumsum scan",
    "clary._algorithms.sorts": "argsort sort",
    "clary._array": "Array asarray",
    "clary._buffer": "Buffer Flags",
    "clary._canvas": "Canvas",
    "clary._compiler": "Compiler",
    "clary._core": "LocalMemory",
    "clary._creation": "arange empty empty_like full full_like ones ones_like zeros zeros_like",
    "clary._device": "Device default_device devices",
    "clary._kernel": "Kernel kernel kernel_from_source",
    "clary._pickling": "restore",
    "clary._program": "Program",
    "clary._request": "Options",
    "clary._source": "Source",
    "clary._types": "Array1D Array2D Array3D Array4D",
    "clary.cl": "float4 get_global_id",
}


def test_names_stay_in_their_modules():
    for module, names in RELEASED_MODULES.items():
        for name in names.split():
            assert getattr(importlib.import_module(module), name).__module__ == module, name


def accepts_released_calls(released, now):
    """New parameters come last or by keyword, and have defaults."""
    positional = [p for p in released if p[1].startswith("POSITIONAL")]
    defaults = {name: has_default or kind.startswith("VAR") for name, kind, has_default in now}
    kinds = {kind for _, kind, _ in now}
    return (
        all(
            old[0] == new[0] or old[1] == "POSITIONAL_ONLY"
            for old, new in zip(positional, now[: len(positional)], strict=True)
        )
        and all(kind in kinds for _, kind, _ in released if kind.startswith("VAR"))
        and all(name in defaults for name, kind, _ in released if kind == "KEYWORD_ONLY")
        and all(defaults[name] for name, _, has_default in released if has_default and name in defaults)
        and all(
            defaults[name] for name, _, _ in now[len(positional) :] if name not in {p[0] for p in released}
        )
    )


def test_public_names_and_their_parameters():
    for name, released in json.loads((STORED / "names.json").read_text()).items():
        value = functools.reduce(getattr, name.split(".")[1:], clary)
        assert released is None or accepts_released_calls(released, store.parameters(value)), name


def test_the_commands_and_their_flags():
    now = store.command_flags()
    for command, flags in json.loads((STORED / "flags.json").read_text()).items():
        assert set(flags) <= set(now[command]), command


def c_interface(path):
    """Each function, each struct, and each enumerator with its value."""
    text = " ".join(re.sub(r"/\*.*?\*/|^#.*?$", "", path.read_text(), flags=re.DOTALL | re.MULTILINE).split())
    found = {*re.findall(r"CLARY_API [^;]*;", text), *re.findall(r"struct \w+ \{.*?\}", text)}
    for enumerators in re.findall(r"enum \w+ \{(.*?)\}", text):
        found |= set(enumerate(name.strip() for name in enumerators.split(",")))
    return found


def test_the_c_interface():
    """test_native.py checks that the library exports what its header declares."""
    released = c_interface(STORED / "clary.h.txt")
    assert len(released) > 50
    assert released <= c_interface(ROOT / "runtime/native/include/clary/clary.h")
