"""Other libraries' arrays, pickles, notebooks and editors."""

import array
import ast
import pickle
import sys
import threading
import weakref
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.tools as cl_tools
import pytest
from jupyter_client.manager import start_new_kernel

import clary
from clary import Array1D, float32, get_global_id


@clary.kernel
def double(a: Array1D[float32]):
    a[get_global_id(0)] *= 2


@pytest.fixture(scope="module")
def queue():
    """In a context of PyOpenCL's own. On Intel's runtime, a queue does not keep its context alive."""
    context = cl.Context([clary.Device().to_pyopencl().device])
    yield cl.CommandQueue(context)


def test_pyopencl_arrays_are_used_in_place_and_in_order(queue):
    theirs = cl_array.zeros(queue, 1000, np.float32)
    for _ in range(20):
        theirs += 1
        double[1000](theirs)
    double[2](theirs[7:1:-3])
    expected = np.full(1000, 2**21 - 2, np.float32)
    expected[[7, 4]] *= 2
    np.testing.assert_array_equal(theirs.get(), expected)
    ours = clary.asarray(theirs)
    assert ours.to_pyopencl().base_data == theirs.base_data
    assert ours.device.to_pyopencl() == queue
    assert clary.max(theirs) == expected.max()


def test_pyopencl_buffers(queue):
    device, host = clary.Device.from_pyopencl(queue), np.arange(4, dtype=np.float32)
    flags = cl.mem_flags
    buffer = cl.Buffer(queue.context, flags.READ_WRITE | flags.COPY_HOST_PTR, hostbuf=host)
    double[4](buffer)
    program = device.compile("kernel void bump(global float* a) { a[get_global_id(0)] += 1; }")
    program.bump(device.queue, [4], None, buffer)
    cl.enqueue_copy(queue, host, buffer)
    assert host.tolist() == clary.asarray(buffer, np.float32).tolist() == [1, 3, 5, 7]
    with pytest.raises(TypeError, match="needs a dtype"):
        clary.asarray(buffer)
    with pytest.raises(ValueError, match="read-only"):
        double[4](cl.Buffer(queue.context, flags.READ_ONLY, 16))


def test_a_clary_array_seen_from_pyopencl():
    ours = clary.arange(6, dtype=np.float32)
    theirs = ours[2:].to_pyopencl()
    theirs += 10
    double[6](ours)
    assert theirs.get().tolist() == [24, 26, 28, 30]
    assert clary.asarray(theirs).device.queue is ours.device.queue
    del ours
    clary.zeros(6, np.float32)  # The pool must not hand out memory that PyOpenCL still holds.
    assert theirs.get().tolist() == [24, 26, 28, 30]


@pytest.mark.parametrize(
    "keep",
    [
        lambda theirs: clary.asarray(theirs)[:],
        lambda theirs: clary.asarray(theirs.base_data, np.uint8)[:8],
        lambda theirs: clary.asarray(theirs).to_pyopencl(),
    ],
    ids=["array", "buffer", "and back"],
)
def test_memory_of_a_pyopencl_pool_is_held_while_it_is_shared(queue, keep):
    pool = cl_tools.MemoryPool(cl_tools.ImmediateAllocator(queue))
    clary.Device.from_pyopencl(queue)
    kept = keep(cl_array.to_device(queue, np.ones(8, np.uint8), allocator=pool))
    cl_array.to_device(queue, np.zeros(8, np.uint8), allocator=pool)
    assert clary.asarray(kept).tolist() == [1] * 8
    assert pool.active_blocks == 1
    del kept
    assert pool.active_blocks == 0


def test_host_memory_of_a_pyopencl_buffer_outlives_the_kernel(queue):
    clary.Device.from_pyopencl(queue)
    double[1](cl_array.zeros(queue, 1, np.float32))
    host, gate = np.ones(4, np.float32), cl.UserEvent(queue.context)
    open_when_freed = []
    weakref.finalize(host, lambda: open_when_freed.append(gate.command_execution_status == 0))
    ours = clary.asarray(cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host), np.float32)
    cl.enqueue_barrier(queue, [gate])
    double[4](ours)
    threading.Timer(0.05, gate.set_status, [cl.command_execution_status.COMPLETE]).start()
    del host, ours
    assert open_when_freed == [True]


def test_pyopencl_may_be_imported_after_the_device_opens(run_script):
    script = """
        import clary

        a = clary.arange(3)
        import pyopencl

        print(a.to_pyopencl().get())
    """
    assert run_script(script).stdout == "[0 1 2]\n"


def test_queues_that_cannot_be_used(queue):
    with pytest.raises(ValueError, match="different devices or queues"):
        clary.zeros(3, np.float32) + cl_array.zeros(queue, 3, np.float32)
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    with pytest.raises(ValueError, match="out of order"):
        clary.Device.from_pyopencl(cl.CommandQueue(queue.context, properties=unordered))
    with pytest.raises(TypeError, match="CommandQueue"):
        clary.Device.from_pyopencl(queue.context)


class OnlyDLPack:
    def __init__(self, data):
        self.data = data

    def __dlpack__(self, **options):
        return self.data.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.data.__dlpack_device__()


def test_host_arrays_of_other_libraries():
    numbers = array.array("f", [1, 2, 3])
    double[3](numbers)
    double[2](memoryview(numbers)[::2])
    assert list(numbers) == [4, 4, 12]
    assert clary.asarray(OnlyDLPack(np.arange(6).reshape(2, 3).T)).tolist() == [[0, 3], [1, 4], [2, 5]]
    with pytest.raises(ValueError, match="read-only"):
        double[3](memoryview(numbers).toreadonly())


def test_a_cpu_works_on_large_numpy_arrays_in_place():
    data = np.arange(300_001, dtype=np.float32)
    device = clary.default_device()
    before = device.queue.memory_use()[2]
    double[299_997](data[3:-1])
    assert data[:4].tolist() == [0, 1, 2, 6] and data[-2:].tolist() == [599_998, 300_000]
    assert (device.queue.memory_use()[2] == before) == (device.kind == "cpu")
    with pytest.raises(IndexError):
        double[299_998](data[3:-1])
    assert data[-1] == 300_000


def test_no_two_buffers_lie_over_the_same_host_memory(monkeypatch):
    @clary.kernel
    def differences(out, later, earlier):
        i = get_global_id(0)
        out[i] = later[i] - earlier[i]

    shared, over_host = [], clary._core.Memory.over_host
    monkeypatch.setattr(clary._core.Memory, "over_host", lambda *given: shared.append(1) or over_host(*given))
    data, out = np.arange(100_001, dtype=np.float32), np.zeros(100_000, np.float32)
    differences[out.size](out, data[1:], data[:-1])
    assert (out == 1).all()
    assert len(shared) == (2 if clary.default_device().kind == "cpu" else 0)


def test_arrays_and_importable_kernels_pickle():
    x = np.arange(12, dtype=np.int16).reshape(3, 4)
    loaded, kernel = pickle.loads(pickle.dumps((clary.asarray(x).T[::2], double)))
    np.testing.assert_array_equal(loaded.numpy(), x.T[::2], strict=True)
    assert kernel is double


def test_kernels_of_a_script_pickle_with_their_helpers(run_script, run, tmp_path):
    run_script("""
        import math, pickle
        import numpy as np
        import clary
        from clary import Array1D, float32

        TABLE = np.array([10, 20], np.float32)

        @clary.elementwise
        def root(x):
            return math.sqrt(x)

        def make(shift):
            @clary.kernel(fast_math=True)
            def fill(out: Array1D[float32], scale=2):
                i = clary.get_global_id(0)
                out[i] = TABLE[i] * scale + root(shift)
            return fill

        text = clary.kernel_from_source("def one(a):\\n    a[0] = a[9]", "one")
        with open("kernels.pickle", "wb") as file:
            pickle.dump((make(9.0), root, text), file)
    """)
    (tmp_path / "script.py").unlink()
    data = (tmp_path / "kernels.pickle").read_bytes()
    fill, root, one = pickle.loads(data)
    out = np.zeros(2, np.float32)
    fill[2](out)
    assert out.tolist() == [23, 43]
    assert fill._signature.options.fast_math
    assert root(np.float32([16])).item() == pytest.approx(4)
    with pytest.raises(IndexError, match=r"<source \w+>.*2"):
        one[1](out)
    assert pickle.loads(data)[0] is fill
    assert pickle.loads(pickle.dumps(fill)).source(scale=2) == fill.source(scale=2)
    with pytest.raises(clary.BuildError, match="Python 0.00"):
        pickle.loads(data.replace("{}.{}".format(*sys.version_info).encode(), b"0.00", 1))


def test_a_real_notebook_kernel(tmp_path, monkeypatch):
    for name in "IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    manager, client = start_new_kernel(startup_timeout=120)

    def cell(text):
        messages = []
        client.execute_interactive(text, output_hook=messages.append, timeout=120)
        found = [
            message["content"] for message in messages if message["msg_type"] in ("execute_result", "error")
        ]
        return found[0].get("data", found[0]) if found else None

    try:
        assert cell("import clary\na = clary.zeros(2, 'int32')\ndef value(i):\n    return i + 1") is None
        kernel = "@clary.kernel\ndef fill(a):\n    i = clary.get_global_id(0)\n    a[i] = {}\n"
        launch = "fill[2](a)\na"
        assert cell(kernel.format("value(i)") + launch)["text/plain"] == "clary.Array([1, 2], dtype=int32)"
        assert "[7, 7]" in cell("def value(i):\n    return 7\n" + launch)["text/plain"]
        assert "[ 0, -1]" in cell(kernel.format("-i") + launch)["text/plain"]
        assert "def</span>" in cell("fill")["text/html"]
        shown = cell("fill.source(a)")
        assert "void</span>" in shown["text/html"] and "void fill(" in shown["text/plain"]
        assert "\\n" not in shown["text/plain"]
        assert "[ 0, -1]" in cell("import pickle\npickle.loads(pickle.dumps(fill))[2](a)\na")["text/plain"]
        profiled = cell("with clary.profile() as p:\n    fill[2](a)\np")["text/plain"]
        assert "]:2: fill[2](a)\n  launch fill" in profiled and "\nIn[" in profiled
        refused = cell(kernel.format("[i]") + launch)
        assert refused["ename"] == "CompileError" and "a[i] = [i]" in refused["evalue"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_the_stub_has_every_built_in():
    package = Path(clary.__file__).parent
    nodes = list(ast.walk(ast.parse((package / "cl.pyi").read_text())))
    names = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    names |= {target.id for node in nodes if isinstance(node, ast.Assign) for target in node.targets}
    assert {name for name in names if not name.startswith("_")} == set(clary.cl.__all__)
    assert (package / "py.typed").exists()


def test_a_kernel_passes_ruff(run, write):
    text = """\
        from clary import Array1D, atomic_add, float32, get_global_id, kernel
        from clary.cl import clamp


        @kernel
        def total(out: Array1D[float32], a: Array1D[float32]):
            atomic_add(out, 0, clamp(a[get_global_id(0)], 0, 1))
    """
    assert "All checks passed" in run("-m", "ruff", "check", "--isolated", write("k.py", text)).stdout


def test_importing_clary_leaves_the_rest_for_later(run):
    loaded = run("-c", "import sys, clary; print(*sys.modules)").stdout.split()
    assert {"clary._algorithms", "clary.random", "cloudpickle", "pygments", "pyopencl"}.isdisjoint(loaded)
    names = {}
    exec("from clary import *", names)
    assert "zeros" in names and {"sum", "min", "max", "any", "all", "random"}.isdisjoint(names)


def test_a_script_is_dumped_past_its_array_operations(run_clary, write, no_drivers):
    script = """
        import clary

        @clary.kernel
        def halve(a):
            a[clary.get_global_id(0)] /= 2

        a = clary.sort(clary.arange(9000, dtype="float32") * 2)
        print((a - a.mean()).cumsum()[3])
        halve[9](a)
    """
    source = run_clary("dump", write("solver.py", script), **no_drivers).stdout
    assert source.count("kernel void") == 1 and "void halve(" in source


def test_algorithms_run_in_the_simulator():
    x = np.array([[3, -1, 2], [0, 5, -4]], np.float32)
    a = clary.asarray(x, device=clary.Device("python"))
    assert (abs(a - 1).max(), a.argmin()) == (5, 5)
    assert a.cumsum(0).tolist() == x.cumsum(0).tolist()
    assert clary.sort(a).tolist() == np.sort(x).tolist()
