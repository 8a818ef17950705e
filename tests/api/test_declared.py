"""The declared form: buffers, programs and hand-written C."""

import re

import numpy as np
import pytest

import clary
from clary.cl import float3, float4


@pytest.fixture(scope="module")
def program():
    device = clary.Device()

    @device.define(v="float")
    def twice(v):
        r = new_float(2 * v)
        return r

    @device.define("kernel", out="global:ptr_float", a="global:const:ptr_float", bias="float")
    def scale(out, a, bias):
        i = new_int(get_global_id(0))
        out[i] = twice(a[i]) + bias

    @device.compiler.define_kernel(out="global:ptr_int", n="uchar")
    def save(out, n):
        out[get_global_id(0)] = n + OFFSET

    @device.define("kernel", out="global:ptr_float", points="global:const:ptr_float3", w="float4")
    def step(out, points, w):
        i = get_global_id(0)
        out[i] = points[i].z * w.w

    @device.define("kernel", a="global:ptr_int", tile="local:ptr_int")
    def flip(a, tile):
        tile[get_local_id(0)] = a[get_global_id(0)]
        barrier(CLK_LOCAL_MEM_FENCE)
        a[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)]

    return device.compile(device.define.code, constants={"OFFSET": 100})


def test_buffers_and_a_helper(device, program):
    a = device.buffer(source=np.arange(8, dtype=np.float32), mode=device.flags.READ_ONLY)
    out = device.buffer(size=32)
    program.scale(device.queue, [8], None, out, a, 0.5).wait()
    assert device.retrieve(out, shape=(2, 4)).tolist() == [[0.5, 2.5, 4.5, 6.5], [8.5, 10.5, 12.5, 14.5]]


@pytest.mark.parametrize("bias", [2, 2.0, np.float64(2), np.float32(2), np.int8(2), np.array(2.0)])
def test_any_number_serves_for_a_float(device, program, bias):
    out = np.zeros(1, np.float32)
    program.scale(device.queue, 1, None, out, np.ones(1, np.float32), bias)
    assert out[0] == 4


def test_retrieve_takes_its_dtype_from_the_source_or_the_last_parameter(device, program):
    out = device.buffer(size=8)
    assert not device.retrieve(out).any()
    program["save"](device.queue, [2], None, out, 7)
    assert device.retrieve(out).dtype == np.int32
    assert device.retrieve(out).tolist() == [107, 107]
    assert device.retrieve(out, dtype=np.uint8).size == 8
    source = np.arange(6, dtype=">i2").reshape(2, 3).T
    np.testing.assert_array_equal(device.retrieve(device.buffer(source=source)), source)
    with pytest.raises(ValueError, match="needs 12 bytes, but the buffer has 8"):
        device.retrieve(out, shape=3)


def test_vectors(device, program):
    points, out = np.arange(12, dtype=np.float32).reshape(4, 3), np.zeros(3, np.float32)
    program.step(device.queue, [3], None, out, clary.asarray(points, dtype=float3), float4(0, 0, 0, 2))
    assert out.tolist() == [4, 10, 16]
    with pytest.raises(TypeError, match="points"):
        program.step(device.queue, [3], None, out, device.buffer(source=points), float4(1))


def test_local_memory(device, program):
    a = np.arange(8, dtype=np.int32)
    program.flip(device.queue, [8], [4], a, clary.LocalMemory(16))
    assert a.tolist() == [3, 2, 1, 0, 7, 6, 5, 4]


def test_a_program_describes_itself(device, program):
    assert list(program) == ["scale", "save", "step", "flip"]
    described = [(p.name, p.kind, p.dtype, p.reads, p.writes) for p in program.scale.parameters[:2]]
    assert described == [
        ("out", "pointer", np.float32, False, True),
        ("a", "pointer", np.float32, True, False),
    ]
    with pytest.raises(AttributeError, match="no kernel 'scal'; it has: scale, save"):
        program.scal
    a = device.buffer(size=4096)
    assert 0 < program.scale.time(device.queue, [1024], None, a, a, 1) < 60


def test_wrong_launches_name_the_cause(device, program):
    good, queue = device.buffer(size=32), device.queue
    read_only = device.buffer(size=32, mode=device.flags.READ_ONLY)
    for error, words, arguments in [
        (TypeError, "3 arguments", (queue, [8], None, good, good)),
        (TypeError, "3 arguments", (queue, [8], None, np.zeros(8, np.float32))),
        (TypeError, "device.queue", ([8], None, good, good, 1)),
        (TypeError, "'a'.*float64", (queue, [8], None, good, device.buffer(source=np.zeros(8)), 1)),
        (TypeError, "'a'", (queue, [8], None, good, 1 << 40, 1)),
        (TypeError, "'bias'.*list", (queue, [8], None, good, good, [1])),
        (TypeError, "'bias'", (queue, [8], None, good, good, good)),
        ((TypeError, ValueError), "'out'.*read-only", (queue, [8], None, read_only, good, 1)),
        (TypeError, "grid", (queue, [8.0], None, good, good, 1)),
        (ValueError, "grid", (queue, [1, 1, 1, 1], None, good, good, 1)),
        (ValueError, "grid", (queue, [-1], None, good, good, 1)),
        (ValueError, "grid", (queue, 1 << 70, None, good, good, 1)),
        (ValueError, "divide", (queue, [8], [3], good, good, 1)),
    ]:
        with pytest.raises(error, match=f"(?s)scale.*{words}"):
            program.scale(*arguments)
    for error, value in [(ValueError, 256), (ValueError, -1), (ValueError, 10**400), (TypeError, 1.5)]:
        with pytest.raises(error, match="'n'"):
            program["save"](queue, [1], None, good, value)


def test_a_fault_names_the_line_and_leaves_the_device_usable(device, program):
    a = device.buffer(size=32)
    program.scale(device.queue, [9], None, device.buffer(size=36), a, 1)
    with pytest.raises(IndexError, match=re.escape("out[i] = twice(a[i]) + bias")):
        device.finish()
    program.scale(device.queue, [8], None, a, a, 1)
    assert device.retrieve(a).tolist() == [1] * 8


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (TypeError, {}),
        (ValueError, {"size": -4}),
        (TypeError, {"size": 4.0}),
        (TypeError, {"source": np.array(["text"])}),
        (ValueError, {"source": np.zeros(2), "size": 4}),
        (clary.DeviceError, {"size": 1 << 60}),
    ],
)
def test_bad_buffers(device, error, arguments):
    with pytest.raises(error):
        device.buffer(**arguments)


@pytest.mark.parametrize(
    ("types", "words"),
    [
        ({"a": "global:ptr_flaot"}, "flaot"),
        ({"b": "int"}, "parameters are \\(a\\)"),
        ({"a": int}, "a string"),
    ],
)
def test_a_bad_type_string_is_refused_by_the_decorator(types, words):
    def k(a):
        pass

    with pytest.raises(clary.CompileError, match=words) as caught:
        clary.Compiler().define("kernel", **types)(k)
    assert (caught.value.filename, caught.value.lineno) == (__file__, k.__code__.co_firstlineno)


def test_free_names_stay_until_they_have_values(device):
    @device.define("kernel", a="global:ptr_int")
    def k(a):
        a[0] = LATER

    assert "LATER" in device.define.code
    assert "12345" in device.compiler.convert(headers=False, constants={"LATER": 12345})
    with pytest.raises(clary.CompileError, match="LATER"):
        device.compile()


def test_includes_and_a_copy_of_the_code(device):
    @device.define("kernel", a="global:ptr_int")
    def k(a):
        a[get_global_id(0)] = new_int(triple(5))

    program = device.compile(str(device.define.code), includes=["int triple(int x) { return 3 * x; }"])
    a = np.zeros(1, np.int32)
    program.k(device.queue, [1], None, a)
    assert a[0] == 15
    with pytest.raises(IndexError):
        program.k(device.queue, [2], None, a)


def test_edited_code_builds_as_c_with_a_warning(device):
    @device.define("kernel", a="global:ptr_int")
    def k(a):
        a[0] = 111

    with pytest.warns(UserWarning, match="includes="):
        program = device.compile(device.define.code.replace("111", "N + M"), {"N": -2}, options=["-DM=7"])
    a = device.buffer(size=4)
    program.k(device.queue, [1], None, a)
    assert device.retrieve(a).tolist() == [5]
    with pytest.raises(TypeError, match="'a'"):
        program.k(device.queue, [1], None, 3)


def test_a_failed_build_shows_the_log(device):
    with pytest.raises(clary.BuildError, match="no_such_name"):
        device.compile("__kernel void k(__global int* a) { a[0] = no_such_name; }")


def test_no_device_says_what_to_install(run_script, no_drivers):
    script = """
        import clary
        device = clary.Device()
        assert clary.devices() == []
        try:
            device.buffer(size=4)
        except clary.DeviceError as error:
            print(error)
    """
    assert "pocl" in run_script(script, **no_drivers).stdout.lower()


def test_selecting_devices():
    cpu = clary.Device("cpu")
    assert cpu.kind == "cpu"
    assert clary.Device(cpu.name[:12].upper()).queue is cpu.queue
    assert cpu.name in [device.name for device in clary.devices()]
    with pytest.raises(clary.DeviceError, match="no such thing"):
        clary.Device("no such thing").finish()


def test_none_is_a_null_pointer_for_hand_written_c_alone(device):
    program = device.compile("""
        kernel void pick(global int* out, global const int* a, constant int* b, local int* room, int c) {
            out[0] = a ? a[0] : b ? b[0] : c;
        }""")
    out, room = clary.zeros(1, np.int32), clary.LocalMemory(4)
    one, two = clary.full(1, 1, np.int32), np.full(1, 2, np.int32)
    for a, b, expected in (one, None, 1), (None, two, 2), (None, None, 3), (one, two, 1):
        program.pick(device.queue, [1], None, out, a, b, room, 3)
        assert out[0] == expected
    for name, rest in ("room", (None, 3)), ("c", (room, None)):
        with pytest.raises(TypeError, match=f"'{name}' expects .*, got None"):
            program.pick(device.queue, [1], None, out, one, one, *rest)

    @device.define("kernel", a="global:ptr_int")
    def poke(a):
        a[0] = 1

    with pytest.raises(TypeError, match="'a' expects a buffer .*, got None"):
        device.compile().poke(device.queue, [1], None, None)
