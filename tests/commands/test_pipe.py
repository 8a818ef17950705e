"""`clary pipe`: each stage against NumPy or SciPy, and the engine's promises."""

import sys
import threading
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter

import clary
from clary import _core
from clary._graph import read, write
from support import assert_alike

STACK = np.random.default_rng(0).random((5, 6, 17), np.float32)


@pytest.fixture(autouse=True)
def inputs(shell):
    np.save("stack.npy", STACK)
    np.save("image.npy", STACK[0])


@pytest.fixture
def through(shell):
    """What some stages make of an array."""

    def through(stages, data=STACK):
        np.save("in.npy", data)
        shell(f"pipe read path=in.npy ! {stages} ! write filename=out.npy")
        return np.load("out.npy")

    return through


def blurred(data, size=5, sigma=1.0, axes=(-2, -1)):
    return gaussian_filter(data, sigma, mode="nearest", radius=size // 2, axes=axes)


def test_a_chain_of_every_kind_of_stage(shell):
    shell(
        "pipe read path=stack.npy ! opencl filename=k.py kernel=square scale=2 ! fft ! ifft ! "
        "blur size=5 sigma=1 ! calculate expression='sqrt(v) + 1' ! write filename=out.tif"
    )
    assert_alike(tifffile.imread("out.tif"), np.sqrt(blurred(2 * STACK**2)) + 1, rtol=1e-5)


def test_blur(through, shell):
    assert_allclose(through("blur size=15 sigma=2.5"), blurred(STACK, 15, 2.5), rtol=1e-5)
    assert_allclose(through("blur", STACK[0, 0]), blurred(STACK[0, 0], axes=0), rtol=1e-5)
    waves = STACK[0] + 1j * STACK[1]
    assert_alike(through("blur", waves), blurred(waves), rtol=1e-5)
    shell("pipe read path=in.npy ! blur ! write filename=out.tif")
    assert_alike(tifffile.imread("out.tif"), abs(blurred(waves)), rtol=1e-5)


def test_blur_keeps_colours_apart(shell):
    photo = (STACK[:3].T * 255).astype(np.uint8)
    imageio.imwrite("photo.png", photo)
    shell("pipe read path=photo.png ! blur ! write filename=out.png rescale=false")
    assert_allclose(imageio.imread("out.png"), blurred(photo / 1.0, axes=(0, 1)), atol=0.501)


@pytest.mark.parametrize(("shape", "dimensions"), [((2, 6, 17), 1), ((6, 10), 2), ((60,), 1), ((4, 1), 1)])
def test_fft_of_any_length(through, shape, dimensions):
    data = np.random.default_rng(1).random(shape, np.float32)
    expected = np.fft.fftn(data, axes=range(-dimensions, 0)).astype(np.complex64)
    assert_alike(through(f"fft dimensions={dimensions}", data), expected, atol=1e-4)


def test_fft_of_a_large_prime_length(run_clary, tmp_path):
    data = np.random.default_rng(1).random(101, np.float32)
    np.save(tmp_path / "in.npy", data)
    # PoCL 7.1 needs the setting, as the error in the next test says.
    run_clary("pipe", "read path=in.npy ! fft ! write filename=out.npy", POCL_WORK_GROUP_METHOD="cbs")
    assert_alike(np.load(tmp_path / "out.npy"), np.fft.fft(data).astype(np.complex64), atol=1e-4)


def test_a_miscompiled_fft_is_refused(monkeypatch):
    monkeypatch.setattr("pyvkfft.opencl.VkFFTApp.fft", lambda plan, data: data)
    graph, frames = clary.Graph(), np.ones((1, 2, 19), np.complex64)
    graph.add("write", graph.add("fft", graph.add("read", data=frames)), data=frames)
    with pytest.raises(clary.DeviceError, match=r"wrong results for the lengths \(19,\).*cbs"):
        graph.run()


def test_ifft_gives_the_real_part(through):
    waves = STACK[0] + 1j * STACK[1]
    assert_alike(through("ifft", waves), np.fft.ifft(waves).real.astype("f4"), atol=1e-6)


def test_fft_names_its_extra(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvkfft.opencl", None)
    assert "clary[fft]" in shell.fails("pipe read path=stack.npy ! fft ! write filename=out.npy")


def test_calculate(through):
    rows, columns = np.indices((6, 17))
    result = through("calculate expression='x if v > 0.5 else row - column * pi'")
    assert_allclose(result, np.where(STACK > 0.5, rows * 17 + columns, rows - columns * np.pi), atol=1e-5)
    assert_alike(through("calculate expression=v*1j"), STACK * 1j)
    assert_alike(through("calculate expression='abs(v)'", STACK * 1j), STACK, rtol=1e-6)
    assert_array_equal(
        through("calculate expression='v*9' dtype=uint8"), (STACK * 9).astype("u1"), strict=True
    )


def test_several_inputs_and_a_lone_frame_that_repeats(shell):
    shell(
        "pipe [read path=stack.npy, read path=image.npy ! blur] ! "
        "opencl filename=k.cl kernel=blend ! write filename=o.npy"
    )
    assert_allclose(np.load("o.npy"), STACK + 2 * blurred(STACK[0]), rtol=1e-5)


def test_opencl_converts_frames_and_takes_a_shape(through):
    counts = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
    assert_array_equal(through("opencl filename=k.cl kernel=shift by=5", counts), counts + 5)
    assert_allclose(through("opencl filename=k.py kernel=row_sums shape=6"), STACK.sum(axis=2), rtol=1e-5)


def test_fan_out_from_a_file_is_safe_from_a_kernel_that_writes_its_input(shell, write):
    waves = STACK + 1j * STACK[::-1]
    Path("job").mkdir()
    np.save("job/waves.npy", waves)
    write(
        "job/graph.toml",
        """\ufeffversion = 1
        [stages]
        save = {type = "write", inputs = ["turned"], filename = "turned.npy"}
        turned = {type = "opencl", inputs = ["waves"], filename = "../k.cl", kernel = "turn", by = [-1, 1]}
        same = {type = "write", inputs = ["waves"], filename = "same.npy"}
        waves = {type = "read", path = "w*.npy"}
        """,
    )
    assert shell("pipe job/graph.toml --dot").count("->") == 3
    assert not Path("job/same.npy").exists()
    shell("pipe job/graph.toml")
    assert_array_equal(np.load("job/turned.npy"), waves * 1j, strict=True)
    assert_array_equal(np.load("job/same.npy"), waves)


def test_numbered_files_and_globs_keep_their_order(shell):
    stack = np.asfortranarray(np.arange(12 * 6, dtype=">i4").reshape(12, 2, 3))
    np.save("in.npy", stack)
    Path("parts").mkdir()
    shell("pipe read path=in.npy ! write filename=parts/100%%-%i.csv")
    assert Path("parts/100%-11.csv").read_text() == "66,67,68\n69,70,71\n"
    for choice, expected in [("path=parts/*[0-9].csv", stack), ("path=parts start=9 number=2", stack[9:11])]:
        shell(f"pipe read {choice} ! write filename=out.npy")
        assert_array_equal(np.load("out.npy"), expected)


def test_raw_frames(shell):
    counts = np.arange(24, dtype="<u2").reshape(4, 2, 3) * 2000
    Path("in.raw").write_bytes(b"head" + counts.tobytes())
    shell(
        "pipe read path=in.raw raw-width=3 raw-height=2 raw-bitdepth=16 raw-pre-offset=4 ! "
        "write filename=out.raw"
    )
    assert Path("out.raw").read_bytes() == counts.astype("f4").tobytes()


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ("read path=none*.npy", "no data file matches"),
        ("read path=stack.npy start=5", "nothing to read"),
        ("read path=odd.raw", "needs raw-width"),
        ("read path=odd.raw raw-width=2 raw-height=2 raw-bitdepth=8", "no whole number of uint8 frames"),
        ("read path=*.npy", "the frames differ"),
        ("[read path=stack.npy, read path=line.npy] ! calculate expression=v", "(6, 17), (3,)"),
        ("[read path=stack.npy, read path=line.npy] ! opencl filename=k.cl kernel=blend", "different shapes"),
        ("[read path=stack.npy, read path=stack.npy number=2] ! calculate expression=v", "frames: 5, 2"),
        ("read path=stack.npy ! calculate expression=w", "'w'"),
        ("read path=stack.npy ! opencl filename=k.py kernel=square scael=2", "did you mean 'scale'"),
        ("read path=stack.npy ! opencl filename=k.cl kernel=shift", "give by=VALUE"),
        ("read path=stack.npy ! opencl filename=k.cl kernel=shift by=0.5", "expects int32"),
        ("read path=stack.npy ! opencl filename=k.cl kernel=blend", "is unbound"),
        ("read path=stack.npy ! opencl filename=k.cl kernel=turn by=1", "takes float2"),
        ("read path=line.npy ! fft dimensions=2", "do not have 2 dimensions"),
        ("[read path=stack.npy ! write filename=a.png]", "nothing can follow"),
    ],
)
def test_mistakes_are_refused_before_any_frame_moves(shell, monkeypatch, stages, message):
    Path("odd.raw").write_bytes(bytes(7))
    np.save("line.npy", np.zeros(3, np.float32))
    monkeypatch.setattr(_core.Memory, "write", lambda *_: pytest.fail("a frame was uploaded"))
    assert message in shell.fails(f"pipe {stages} ! write filename=image.npy")


def test_frames_need_somewhere_to_go(shell):
    assert "go nowhere" in shell.fails("pipe read path=stack.npy ! blur")
    assert "Number the files" in shell.fails("pipe read path=stack.npy ! write filename=a.png")


@pytest.mark.parametrize("filename", ["image.npy", "%d.npy"])
def test_a_fault_in_a_late_frame_costs_no_file(shell, filename):
    np.save("0.npy", [1])
    np.save("stack.npy", np.concatenate([STACK, -STACK]))
    line = f"pipe read path=stack.npy ! opencl filename=k.py kernel=positive ! write filename={filename}"
    assert "AssertionError" in shell.fails(line)


@pytest.mark.parametrize(("error", "status"), [(OSError("No space left"), 1), (KeyboardInterrupt(), 130)])
def test_a_failure_in_the_last_write_costs_no_file(shell, monkeypatch, error, status):
    def frame_writer(path, *rest):
        if path.name == "4.npy":
            raise error
        return real(path, *rest)

    real = write.frame_writer
    monkeypatch.setattr(write, "frame_writer", frame_writer)
    monkeypatch.setattr(sys, "last_type", None, raising=False)
    np.save("0.npy", [1])
    shell.fails("pipe read path=stack.npy ! write filename=%d.npy", status)


def test_each_frame_crosses_once_each_way_and_allocates_nothing(monkeypatch, device):
    events = []
    for name, real in [("read", _core.Memory.read), ("write", _core.Memory.write)]:

        def spy(memory, offset, host, *rest, name=name, real=real):
            if host.shape == STACK[0].shape:
                events.append((name, device.queue.memory_use()[2]))
            real(memory, offset, host, *rest)

        monkeypatch.setattr(_core.Memory, name, spy)
    graph, result = clary.Graph(), np.empty_like(STACK)
    graph.add("write", graph.add("blur", graph.add("blur", graph.add("read", data=STACK))), data=result)
    graph.run()
    assert events == [("write", events[0][1]), ("read", events[0][1])] * len(STACK)
    assert_allclose(result, blurred(blurred(STACK)), rtol=1e-5)


def test_the_next_frame_is_read_while_this_one_is_written(shell, monkeypatch):
    """Each side waits for the other, so one after the other they would time out."""
    meeting = threading.Barrier(2, timeout=60)

    def as_elements(frame, dtype):
        if np.array_equal(frame, STACK[1]):
            meeting.wait()
        return frame

    def frame_writer(path, *rest):
        if path.name == "0.npy":
            meeting.wait()
        return real(path, *rest)

    real = write.frame_writer
    monkeypatch.setattr(read, "as_elements", as_elements)
    monkeypatch.setattr(write, "frame_writer", frame_writer)
    shell("pipe read path=stack.npy ! write filename=%d.npy")
    assert_array_equal(np.load("4.npy"), STACK[4])


@pytest.mark.parametrize("suffix", ["npy", "tif"])
def test_peak_memory_does_not_grow_with_the_frames(run_script, suffix):
    """A thousand frames are 65 MB. The peak is reset once the first run has compiled the kernels."""
    for count in (100, 1000):
        (np.save if suffix == "npy" else tifffile.imwrite)(
            f"{count}.{suffix}", np.ones((count, 128, 128), "f4")
        )
    script = f"""
        import re, clary
        for count in (100, 100, 1000):
            with open("/proc/self/clear_refs", "w") as file:
                file.write("5")
            clary.Graph.parse(f"read path={{count}}.{suffix} ! blur ! write filename=out.{suffix}").run()
            print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    """
    _, hundred, thousand = map(int, run_script(script).stdout.split())
    assert thousand < 1.1 * hundred
    assert Path(f"out.{suffix}").stat().st_size > 1000 * 128 * 128 * 4
