"""A fault raises Python's error at its line, touches nothing outside the array, and ends."""

import textwrap

import numpy as np
import pytest
from forms import Suite

import clary

HEAD = """\
import math
import numpy as np
TABLE = np.arange(3)
LONG = tuple(range(20))

def element(array, index):
    return array[index]  # helper

def k(a, m, out, n):
    i = get_global_id(0)
"""
# `a` and `out` have 8 elements, `m` is 2 x 4, `n` is 8, and the line that faults is marked.
FAULTS = {
    "load": ("out[i] = a[i + 1]  #", IndexError, "index 8 is out of bounds for 'a' with size 8"),
    "store": ("out[i + 1] = 1  #", IndexError, "work-item (7)"),
    "negative": ("out[i - 9] = 1  #", IndexError, "index -9 "),
    "update": ("out[i + 1] += 1  #", IndexError, "'out'"),
    "far away": ("out[i * n << 40] = 1  #", IndexError, "'out'"),
    "huge unsigned": ("if i == 0: out[np.uint64(n) - 9] = 1  #", IndexError, "'out'"),
    "index from data": ("out[a[i] * 100] = 1  #", IndexError, "'out'"),
    "column within the array": ("out[i] = m[0, i]  #", IndexError, "axis 1 of 'm' with size 4"),
    "row": ("row = m[i]  #\nout[i] = row[0]", IndexError, "axis 0 of 'm' with size 2"),
    "unused load": ("a[i + n]  #", IndexError, "'a'"),
    "atomic": ("atomic_add(out, i + 1, 1)  #", IndexError, "'out'"),
    "private": ("p = private_array(4, int)\np[i] = 1  #\nout[i] = p[0]", IndexError, "'p' with size 4"),
    "local": (
        "s = local_array(4, int)\ns[i] = 1  #\nbarrier()\nout[i] = s[0]",
        IndexError,
        "'s' with size 4",
    ),
    "table": ("out[i] = TABLE[i]  #", IndexError, "'TABLE' with size 3"),
    "tuple": ("out[i] = (1, n)[i]  #", IndexError, "size 2"),
    "long tuple": ("out[i] = LONG[i * 3]  #", IndexError, "index 21 "),
    "lane": ("v = int4(n)\nv[i] = 1  #\nout[i] = v.x", IndexError, "size 4"),
    "vector load": ("out[i] = vload3(i // 3, a).x  #", IndexError, "size 8"),
    "vector store": ("if i == 2: vstore3(int3(1), i, out)  #", IndexError, "size 8"),
    "in a helper": ("out[i] = element(a, i + n)", IndexError, "'array'"),
    "in a loop": ("for j in range(n + 1):\n    out[i] += a[j]  #", IndexError, "index 8 "),
    "floor division": ("out[i] = n // a[i]  #", ZeroDivisionError, "work-item (0)"),
    "modulo": ("out[i] = n % (i - 3)  #", ZeroDivisionError, "work-item (3)"),
    "constant zero": ("if i == n - 1: out[i] = 1 // 0  #", ZeroDivisionError, "by zero"),
    "vector division": ("out[i] = (int2(n) // int2(1, i)).x  #", ZeroDivisionError, "by zero"),
    "zero step": ("for j in range(0, n, i):  #\n    out[i] += 1", ValueError, "must not be zero"),
    "negative shift": ("out[i] = n << (i - 1)  #", ValueError, "negative shift"),
    "negative exponent": ("out[i] = n ** (i - 1)  #", ValueError, "negative"),
    "unpacking": ("x, y = a  #", ValueError, "unpack"),
    "strict zip": ("for x, y in zip(a, m[0], strict=True):  #\n    out[i] = x", ValueError, "zip"),
    "isqrt": ("out[i] = math.isqrt(i - 1)  #", ValueError, "negative"),
    "assert": ("assert i != 5  #", AssertionError, "work-item (5)"),
    "assert message": (
        "assert i < 7, f'{i} is not below {n} - 1'  #",
        AssertionError,
        "7 is not below 8 - 1",
    ),
    "unassigned": ("if i > 0:\n    x = 1\nout[i] = x  #", UnboundLocalError, "'x'"),
    "empty loop": ("for j in range(i):\n    pass\nout[i] = j  #", UnboundLocalError, "'j'"),
    "search": ("j = i\nwhile a[j] != 99:  #\n    j += 1", IndexError, "index 8 "),
    "endless": ("while True:\n    if a[n] > 0:  #\n        break", IndexError, "index 8 "),
    "inner search": (
        "for _ in range(3):\n    while element(a, n) == 0:\n        continue",
        IndexError,
        "index 8 ",
    ),
    "search with a barrier": (
        "s = local_array(1, int)\nj = 0\nwhile True:\n    if i == 0:\n        s[0] = a[j]  #\n    barrier()\n"
        "    found = s[0]\n    barrier()\n    if found == 99:\n        break\n    j += 1",
        IndexError,
        "index 8 ",
    ),
}
SAFE = {
    "guarded": "if i + 1 < n and a[i + 1] > 0: out[i] = a[i + 1]",
    "chosen": "out[i] = a[i + 1] if i < n - 1 else 0",
    "divisor": "out[i] = (i + 1) % 8 + (i and 0 // i)",
    "dead": "out[i] = (i + 1) % 8\nfor j in range(n, 8):\n    out[100] = 1 // 0",
}
suite = Suite()


def add(body, **options):
    kernel = clary.kernel_from_source(HEAD + textwrap.indent(body, "    "), "k", **options)
    arguments = np.arange(8, dtype=np.int32), np.ones((2, 4), np.float32), np.zeros(8, np.int32), 8
    return suite.add(kernel, *arguments, grid=(8,), local_size=(8,) if "barrier" in body else None)


RUNS = {name: add(body) for name, (body, _, _) in FAULTS.items()} | {
    name: add(body) for name, body in SAFE.items()
}
UNCHECKED = add("assert i < 0\nif i: x = 1\nif i: out[i] = a[-i] * x + n // (i - 1) * 0", checked=False)
checked_forms = pytest.mark.parametrize("form", ["tuned", "python"])


@pytest.mark.parametrize("name", FAULTS)
@checked_forms
def test_a_fault_names_its_line(form, name):
    body, kind, words = FAULTS[name]
    lines = (HEAD + body).splitlines()
    marked = max(number for number, line in enumerate(lines, 1) if "#" in line)
    with pytest.raises(kind) as caught:
        RUNS[name](form)
    assert f"line {marked}," in str(caught.value)
    assert words in str(caught.value)
    assert RUNS["guarded"](form)[2][0] == 1


@pytest.mark.parametrize("name", SAFE)
@checked_forms
def test_what_is_not_evaluated_does_not_fault(form, name):
    assert RUNS[name](form)[2].tolist() == [1, 2, 3, 4, 5, 6, 7, 0]


def test_an_unchecked_kernel_raises_nothing():
    assert UNCHECKED("tuned")[2].tolist() == [0, 7, 6, 5, 4, 3, 2, 1]


OVERFLOWS = [
    add("j = a[i] + 2147483647\nif j >= 0: out[j - 2147483647 + 8 * (j < a[i])] = 1\nout[j] = 1"),
    add("out[int(m[0, 0] * 1e30 * i) + n] = 1"),
    add("out[abs(np.int32(-2147483647) - a[1])] = 1"),
    add("j = n << 59\nif j > 0: out[j * 2 + i + j] = 1"),
]


@pytest.mark.parametrize("position", range(len(OVERFLOWS)))
def test_overflow_never_defeats_a_check(position):
    with pytest.raises(IndexError):
        OVERFLOWS[position]("tuned")
