"""The simulator gives a device's answers and errors. Each kernel here runs on both."""

import cmath
import math
import operator
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clary
from clary import cl, float32, int32, private_array, uint8
from clary._simulator.builtins import maths

TABLE = np.array([[1, 2, 3], [4, 5, 6]], np.int16)
POINT = np.dtype([("at", cl.float2.dtype), ("mass", "f4"), ("tags", "i2", 3), ("half", "f2"), ("id", "i4")])
FLOATS = np.array([0.1, -2.5, 7, 16777216], np.float32)
INTEGERS = np.array([-9, 4, 2**24 + 1, 200], np.int32)


def on_both(action):
    return [action(device) for device in (clary.Device(), clary.Device("python"))]


def results(kernel, *arrays):
    """What the arrays hold after one work-item, on the device and in the simulator."""

    def launch(device):
        moved = [clary.asarray(array, device=device) for array in arrays]
        kernel[1](*moved)
        return [array.numpy() for array in moved]

    return on_both(launch)


def put(out, *values):
    """Appends. out[0] is the count."""
    for value in values:
        out[0] += 1
        out[int(out[0])] = value


def assert_agree(function, *arrays, rtol=0.0):
    device, simulated = results(clary.kernel(function), np.zeros(400), *arrays)
    assert device[0][0] > 0
    assert_allclose(simulated[0], device[0], rtol=rtol)
    for found, expected in zip(simulated[1:], device[1:], strict=True):
        assert_array_equal(found, expected)


def either(flag, a, b=0.1):
    if flag:
        return a
    return b


def rounded_on_entry(x: np.float16, n: uint8):
    return x + n


def numbers(out, f, n):
    put(out, f[0] + 0.2, f[3] + 1 - f[3], f[1] // f[0], f[1] % 2, n[0] // n[1], n[0] % n[1], n[0] / n[1])
    put(out, n[2] == f[3], n[2] > f[3], f[0] == 0.1, f[0] in (0.1, 2), (f[0], 1) < (0.1, 2), 0 < n[1] < f[2])
    put(out, uint8(n[3]) + uint8(n[3]), uint8(n[0]), uint8(f[1]), np.uint32(n[0]) * 3, -np.uint32(n[1]))
    put(out, n[0] << 30, n[0] >> 40, n[1] << 33, ~n[0], n[0] ** 3, n[1] ** n[1], n[1] ** -1, f[1] ** 2)
    put(out, np.uint64(n[0]) > n[0], int(n[2] * 3 / 3), round(n[2] / 2), math.ceil(n[2] / -2), round(f[1]))
    put(out, f[2] / 0, f[1] ** 0.5, f[2] % 0, f[3] * 1e38, np.float16(f[0]), rounded_on_entry(f[0], n[3] * 2))
    put(out, n[1] and f[0], 0 or n[2], n[2] if n[1] else f[0], min(n[2], f[3] * 2), max(n), sum(n), sum(f))
    put(out, either(n[1], n[2], f[0]), either(not n[1], f[1]), (0.1, f[1], 3)[n[1] - 4], TABLE[1, n[1] - 5])
    put(out, *divmod(n[0], 2), pow(n[0], 5, 7), math.gcd(n[3], 30), math.comb(n[3], 2), n[3].bit_length())
    put(
        out,
        np.add(n[0], f[0]),
        operator.lt(f[0], 0.1),
        np.logical_xor(f[0], n[0]),
        np.clip(n[0], a_min=0, a_max=1),
    )
    put(out, np.sign(f[1]), np.where(n[0], 0.1, f[0]), np.fmod(n[0], 4), np.floor(f[1]), f[1].astype(int32))
    put(out, f.dtype == float32, n is None, len(TABLE), TABLE.shape[1], FLT_EPSILON, INT_MAX, M_PI_F)


def test_numbers():
    kernel = clary.kernel(real=float32)(numbers)
    device, simulated = results(kernel, np.zeros(100), FLOATS, INTEGERS)
    assert device[0][0] > 60
    assert_array_equal(simulated[0], device[0])


def control_flow(out, f, n):
    x = 0.1
    if n[0] > 0:
        x = f[0]
    if n[0] > 0:
        x = out[0]
    ratio = n[2] / 1
    put(out, x, int(ratio))
    if n[0] > 0:
        ratio = f[0]
    total, k = n[2], 0
    while (k := k + 1) < 4:
        put(out, total)
        if k == 2:
            continue
        total = total + f[0]
    else:
        put(out, -1)
    for item in (n[2], f[0], 0.1, (1, 2)[1]):
        put(out, item + 1)
        if item == 2:
            break
    for k, (a, b) in enumerate(reversed(zip((0.1, f[1]), range(n[1]))), start=5):  # noqa: B905
        put(out, k, a, b)
    first, *rest = n[0], f[0], 3
    a, b, c, d = f
    kept = new_short(0)
    kept = y = n[2] + 70000
    small: uint8 = n[0]

    def scaled(v, by=f[0]):
        return v * by + first

    scratch = private_array((2, 2), np.float16)
    scratch[1][-1] += f[0]
    put(
        out,
        int(ratio),
        total,
        first,
        rest[0],
        d,
        kept,
        y,
        small,
        scaled(1),
        scaled(n[1], by=2),
        scratch[1, 1],
    )
    n[0], n[1] = n[1], n[0]


def test_control_flow():
    device, simulated = results(clary.kernel(real=float32)(control_flow), np.zeros(50), FLOATS, INTEGERS)
    assert device[0][0] > 20
    assert_array_equal(np.concatenate(simulated), np.concatenate(device))


def compounds(out, f, points, z):
    v = float4(f[0], float2(f[1], 2), 3)
    v.zx = 5, 6
    v[1] *= 2
    v.hi += v.lo
    put(out, *v, *(v.wzyx * 2 - v), v @ v, *select(v, -v, v > 4), *isless(v, 4), any(v > 0), *min(v, 4))
    put(out, *cross(v.xyz, v.wzy), length(v), *normalize(v.xy), *shuffle(v, uint2(3, 0)), *(uchar2(200) * 2))
    put(out, *convert_uchar4_sat_rte(v * 20), as_int(f[1]), *as_uchar4(f[0]), *vload2(1, f), *frexp(f[1]))
    put(out, convert_float_rtz(out[0] / 7), convert_int_rtn(f[1]), upsample(new_char(-2), 3), *modf(v.xy)[1])
    mask = (v > 4) & ~(v.wzyx > 5) if f[0] else v < 0
    put(out, *mask, *(mask + 1), *np.where(mask, v, 0), f[0].astype(float), CAST(int, f[1]), *v.real)
    vstore2(v.xy, 1, f)
    point = points[0]
    point.mass = 2.5
    point.at.y += 3
    point["tags"][-1] = 7
    point.half = 0.1
    points[1] = point
    points[1].at[0] = 9
    put(out, *points[1].at, sum(point.tags), point[3])
    w = z[0] * z[0] / (1 + 2j) + f[0]
    z[1].imag = 4
    z[0] = z[1].conjugate()
    put(out, w.real, w.imag, abs(w), cmath.sqrt(w).imag, np.exp(w).real, *cmath.polar(w), (w**2).real, w == 1)


def test_vectors_records_and_complex_numbers():
    assert_agree(compounds, FLOATS, np.zeros(2, POINT), np.array([1 + 2j, 3], np.complex64), rtol=1e-5)


def test_every_numeric_builtin():
    """Each is called with as many arguments as the type checker takes."""
    calls = []
    floats = [*maths.FLOAT_FUNCTIONS, "nextafter", "isnormal", "bitselect", "native_recip", "half_divide"]
    integers = (
        "clz popcount add_sat sub_sat mad_sat hadd rhadd mul_hi mad_hi rotate abs_diff bitselect".split()
    )
    for names, arguments in ((floats, ["f[0]", "f[1]", "f[2]"]), (integers, ["n[0]", "n[1]", "n[2]"])):
        for name in filter(lambda name: hasattr(cl, name), names):
            given = ["f[0]", "n[1] % 5"] if name in ("ldexp", "pown", "rootn") else arguments
            calls.append(
                next(
                    call for count in (1, 2, 3) if compiles(call := f"cl.{name}({', '.join(given[:count])})")
                )
            )
    calls += [f"{name}(f[0])[{part}]" for name in ("fract", "sincos", "lgamma_r") for part in (0, 1)]
    calls += [
        "remquo(f[2], f[0])[1]",
        "np.sinc(f[0])",
        "math.ulp(f[0])",
        "math.log(f[2], f[1])",
        "mad24(n[0], 3, 1)",
    ]
    body = "\n    ".join(f"out[{position}] = {call}" for position, call in enumerate(calls))
    arrays = (
        np.zeros(len(calls)),
        np.array([0.3, 0.75, 2.5], np.float32),
        np.array([-9, 2**31 - 4, 5], np.int32),
    )
    device, simulated = results(from_body(body), *arrays)
    assert len(calls) > 90
    agree = np.isclose(simulated[0], device[0], rtol=1e-5, equal_nan=True)
    assert [call for call, agrees in zip(calls, agree, strict=True) if not agrees] == []


def from_body(body):
    return clary.kernel_from_source(
        f"import math, numpy as np\nfrom clary import cl\ndef k(out, f, n):\n    {body}", "k"
    )


def compiles(call):
    try:
        return bool(from_body(f"out[0] = {call}").source(FLOATS, FLOATS, INTEGERS))
    except clary.CompileError:
        return False


def declared_program(device):
    @device.define(p="ptr_float", by="float")
    def bump(p, by):
        p[0] = REFD(p) + by

    @device.define(v="int")
    def halve(v):
        return v / 2

    @device.define(
        "kernel", out="global:ptr_float", a="global:const:ptr_int", t="local:ptr_int", bias="float"
    )
    def k(out, a, t, bias):
        i, j = new_int(get_global_id(0)), get_local_id(0)
        t[j] = (a + 1)[i - 1]
        barrier(CLK_LOCAL_MEM_FENCE)
        x = new_float(t[1 - j])
        p = new_ptr_float(ADDR(x))
        pp = ADDR(p)
        bump(pp[0], bias)
        CAST(ptr_uint, p)[0] ^= 1 << 31
        whole = new_float()
        pp[0] = ADDR(whole)
        bump(p, 1)
        x += whole
        q = out + 4 * i
        q[0] = x
        q[1] = halve(x) * STEP
        q[2] = fract(x, ADDR(whole)) + (q - out) + (q > out)
        bump(ADDR(q[3]), whole + get_num_groups(0))

    return device.compile(constants={"STEP": 3})


def test_the_declared_form():
    def launch(device):
        out, a = device.buffer(size=64), device.buffer(source=INTEGERS % 100)
        program = declared_program(device)
        program.k(device.queue, [4], [2], out, a, clary.LocalMemory(8), 0.25)
        messages = []
        for arguments in (
            ([4], [3], out, a, clary.LocalMemory(8), 0.25),
            ([4], [2], out, FLOATS, clary.LocalMemory(8), 0.25),
            ([4], [2], device.buffer(size=64, mode=device.flags.READ_ONLY), a, clary.LocalMemory(8), 0.25),
            ([4], [2], out, a, a, 0.25),
            ([4], [2], out, a, clary.LocalMemory(8), "x"),
            ([4], [2], out, a),
            ([-4], None, out, a, clary.LocalMemory(8), 0.25),
        ):
            with pytest.raises((TypeError, ValueError)) as raised:
                program.k(device.queue, *arguments)
            messages.append(repr(raised.value))
        return device.retrieve(out).tolist(), messages

    device, simulated = on_both(launch)
    assert simulated == device


def fetch_from(row, at):
    return row[at]


@clary.kernel
def faulty(a, which):
    x, y = clary.get_global_id(0), clary.get_global_id(1)
    if (x, y) != (1, 2):
        return
    if which == 0:
        a[x, y + 5] = 1
    elif which == 1:
        a[0, 0] = fetch_from(a[x], -9)
    elif which == 2:
        a[0, 0] = (1, 2)[y]
    elif which == 3:
        a[0, 0] = CAST(ptr_int, a)[-x]
    elif which == 4:
        a[0, 0] = x % a[0, 1]
    elif which == 5:
        assert x > y, f"{x} is too small"
    elif which == 6:
        a[0, 0] = x << -y
    elif which == 7:
        p, q = a[0]
    elif which == 8:
        for k in range(x, y, a[0, 1]):
            pass
    elif which == 9:
        a[0, 0] = x**-y
    if which < 10:
        late = 1
    a[0, 0] = late


@pytest.mark.parametrize("which", range(11))
def test_faults_read_the_same(which):
    def message(device):
        with pytest.raises(Exception, match=re.escape("work-item (1, 2)")) as raised:
            faulty[2, 3](clary.asarray(np.zeros((2, 3), np.int32), device=device), which)
            device.finish()
        return repr(raised.value)

    device, simulated = on_both(message)
    assert simulated == device


@pytest.mark.parametrize(
    "body", ["x = {1}", "out[0] = f[0.5]", "out[0] = sqr(1)", "if get_local_id(0): barrier()"]
)
def test_compile_errors_are_the_same(body):
    def message(device):
        with pytest.raises(clary.CompileError) as raised:
            from_body(body)[1](*[clary.asarray(FLOATS, device=device)] * 3)
        return str(raised.value)

    device, simulated = on_both(message)
    assert simulated == device
