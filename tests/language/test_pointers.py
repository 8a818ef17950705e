"""The declared form's pointers, declarations and includes."""

import functools

import numpy as np
import pytest
from forms import each_form

import clary

define = clary.Compiler()
INCLUDES = ["#define SCALE 3", "float cube(float x) { return x * x * x; }", "void put(int *p) { *p = 5; }"]


@define(p="ptr_int", q="ptr_int")
def swap(p, q):
    kept = new_int(REFD(p))
    p[0] = q[0]
    q[0] = kept


@define(p="global:const:ptr_float", n="int")
def total(p, n):
    s = new_float()
    end = p + n
    while p < end:
        s += REFD(p)
        p += 1
    return s


@define(pp="ptr_ptr_int")
def advance(pp):
    pp[0] = pp[0] + 1


@define("kernel", a="global:const:ptr_float", out="global:ptr_float", n="int")
def walk(a, out, n):
    p = new_ptr_float(a + 3)
    out[0], out[1], out[2] = p[-1], REFD(p + 1), total(a + 1, n)
    q = new_ptr_float(ADDR(out[4]))
    q[-1] = p - a
    q[0] = p == a + 3 and p != a
    for i in range(2):
        q = q + 1
        q[0] = (a if i else p)[i]


@define("kernel", a="global:const:ptr_float", out="global:ptr_float", n="int")
def addresses(a, out, n):
    x, y = new_int(1), new_int(n)
    swap(ADDR(x), ADDR(y))
    p = new_ptr_int(ADDR(x))
    p[0] += 10
    cells = private_array(3, int)
    out[0], out[1] = x, y
    pair = private_array(2, np.int32)
    pair[1] = 8
    r = new_ptr_int(pair)
    advance(ADDR(r))
    whole = new_float()
    out[2], out[3] = REFD(r), modf(a[3] / 2, ADDR(whole))
    out[4] = whole + cells[0]


@define("kernel", a="global:const:ptr_float", out="global:ptr_float", n="int")
def casts(a, out, n):
    out[0] = CAST(ptr_int, a)[1] == 0x3F800000
    out[1] = CAST(ptr_uchar, a + 1)[3]
    CAST(ptr_float4, out)[1] = CAST(ptr_float4, a)[1].wzyx
    x = new_float(a[2])
    out[2] = REFD(CAST(ptr_uint, ADDR(x))) >> 23
    out[3] = CAST(int, a[7] / 2)


@define("kernel", a="global:const:ptr_float", out="global:ptr_float", n="int")
def declarations(a, out, n):
    i = new_int(a[7] / 2)
    i = i + 0.75
    byte = new_uchar(250)
    byte += 10
    v = new_float2(n / 2, 1)
    v.y += new_int(n / 2)
    out[0], out[1], out[2], out[3], out[4] = i, byte, v.x, v.y, new_float4().z + LATER


@define("kernel", a="global:const:ptr_float", out="global:ptr_float", n="int")
def included(a, out, n):
    x = new_int()
    put(ADDR(x))
    out[0], out[1], out[2] = new_float(cube(a[2])), new_int(SCALE) * n, x


@define("kernel", a="constant:ptr_float", out="global:ptr_float", shared="local:ptr_float")
def spaces(a, out, shared):
    i = get_local_id(0)
    shared[i] = a[i]
    barrier(CLK_LOCAL_MEM_FENCE)
    out[i] = shared[7 - i]
    barrier(CLK_GLOBAL_MEM_FENCE)
    atomic_add(out + 1, 1)


@define("kernel", a="global:const:ptr_float", out="global:ptr_float", n="int")
def stray(a, out, n):
    x = new_float(1)
    if n == 0:
        out[-1] = 1
    elif n == 1:
        out[0] = total(a + 8, n)
    elif n == 2:
        ADDR(x)[n] = 1
    elif n == 3:
        CAST(ptr_float4, out)[n - 1] = 1
    elif n == 4:
        out[0] = REFD(new_ptr_float())
    else:
        out[0] = CAST(ptr_float4, a + n)[0].x


@functools.cache
def program(form):
    """The simulator cannot run C, so it gets all kernels but one."""
    device = clary.Device("python" if form == "python" else None)
    if form == "python":
        device.compiler._members = {
            name: member for name, member in define._members.items() if name != "included"
        }
        return device, device.compile(constants={"LATER": 9})
    code = define.convert(INCLUDES, {"LATER": 9})
    return device, device.compile(code if form == "tuned" else f"{code}\n")


def launch(form, name, last, grid=1):
    device, built = program(form)
    out = device.buffer(size=32)
    built[name](device.queue, [grid], [grid], device.buffer(source=np.arange(8, dtype=np.float32)), out, last)
    return device.retrieve(out, dtype=np.float32).tolist()


EXPECTED = {
    "walk": [2, 4, 6, 3, 1, 3, 1, 0],
    "addresses": [13, 1, 8, 0.5, 1, 0, 0, 0],
    "casts": [1, 63, 128, 3, 7, 6, 5, 4],
    "declarations": [3, 4, 1.5, 2, 9, 0, 0, 0],
}


@pytest.mark.parametrize("name", EXPECTED)
@each_form
def test_pointers_and_declarations(form, name):
    assert launch(form, name, 3) == EXPECTED[name]


@pytest.mark.parametrize("form", ["plain", "tuned"])
def test_included_c(form):
    assert launch(form, "included", 2)[:3] == [8, 6, 5]


@each_form
def test_address_spaces(form):
    assert launch(form, "spaces", clary.LocalMemory(32), grid=8) == [7, 14, 5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize(
    ("case", "words"), [(0, "index -1 "), (1, "index 8 "), (2, "size 1"), (3, "size 2"), (4, "size 0")]
)
@pytest.mark.parametrize("form", ["tuned", "python"])
def test_a_pointer_stays_in_its_buffer(form, case, words):
    with pytest.raises(IndexError, match=words):
        launch(form, "stray", case)


def test_a_cast_pointer_must_be_aligned():
    with pytest.raises(ValueError, match="not aligned"):
        launch("tuned", "stray", 5)
