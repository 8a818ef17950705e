"""Code outside the language is a CompileError at its line, with the cause and a way out."""

import re
import textwrap
import threading
from pathlib import Path

import pytest

import clary
from clary import Array1D, Array2D, _core, float32, int32
from clary._kernel import transpile_together

PROBLEMS = Path(__file__).parents[2] / "transpiler/base/problems.hpp"
HEAD = """\
import collections, math, numpy as np
from clary import *
SMALL, FIXED, ITEMS, NAMES = np.zeros(3), np.broadcast_to(1.0, 3), [1, 2], {"x": 1}
hidden = eval(compile("lambda x: x", "<nowhere>", "eval"))
HUGE, Pair = np.zeros(1, [("items", "f8", 999)])[0], collections.namedtuple("Pair", "x y")
class Custom(Exception): pass
def forever(n):
    return forever(n - 1) if n else 0  # forever

def address(x):
    return ADDR(x)  # address

def whole(n: int32):
    return n

def k(a, m, n):
    i = get_global_id(0)
"""
# The kind, the kernel's body, and words of the message. The last line is the wrong one, unless one is marked.
ERRORS = [
    ("unsupported", "x = {1: 2}", "dict"),
    ("unsupported", "try:  #\n    pass\nfinally:\n    pass", "try"),
    ("unsupported", "with a: pass", "with"),
    ("unsupported", "import os", "import"),
    ("unsupported", "global SMALL", "constants"),
    ("unsupported", "del i", "del"),
    ("unsupported", "x = f'{i}'", "f-string"),
    ("unsupported", "a[0] = i is n", "=="),
    ("too-deep", "if i == 0: pass\n" + "".join(f"elif i == {j}: a[0] = {j}\n" for j in range(300)), None),
    ("too-large", "x = (1,) * 10**9", "operations"),
    ("too-much-memory", "p = private_array(10**6, float32)", "private"),
    ("too-much-memory", "p = local_array((2**40, 2**40), float32)", "local"),
    ("no-device-support", "a[0] = float64(a[1]) * 0.1", "float64"),
    ("unknown-name", "a[0] = get_globl_id(0)", "Did you mean 'get_global_id'?"),
    ("unknown-name", "total = 1\na[0] = totl", "Did you mean 'total'?"),
    ("unknown-attribute", "a[0] = a.shap[0]", "Did you mean 'shape'?"),
    ("unknown-attribute", "a[0] = math.sqr(2)", "Did you mean 'sqrt'?"),
    ("unknown-attribute", "a[0] = float2(1).z", "lanes"),
    ("unassigned", "a[0] = x  #\nx = 1", "'x'"),
    ("unassigned", "for j in range(n):\n    x += 1", "'x'"),
    ("unreadable-function", "a[0] = hidden(1)", "kernel_from_source"),
    ("bad-type", "p = private_array(2, 'flaot')", "flaot"),
    ("wrong-type", "a[i / 2] = 1", "//"),
    ("wrong-type", "a[0] = 1j", ".real"),
    ("wrong-type", "a[0] = 'text'", "string"),
    ("wrong-type", "if a: pass", "condition"),
    ("wrong-type", "for x in n: pass", "range"),
    ("wrong-type", "a[0] = ~(i > 0)", "not"),
    ("wrong-type", "a[0] = whole(a[0])", "int()"),
    ("wrong-type", "x: int = a[0]", "int()"),
    ("wrong-type", "x: int32 = 4\nx /= 3", "int()"),
    ("wrong-type", "row: Array1D[float32] = m[0]", "annotation"),
    ("wrong-type", "atomic_add(private_array(1, int32), 0, 1)", "private"),
    ("bad-operands", "a[0] = a[1] << 1", "<<"),
    ("bad-operands", "a[0] = 1j * i < 2", "<"),
    ("bad-operands", "x = float2(1) + float3(1)", "+"),
    ("mixed-signs", "a[0] = uint64(n) + i", "Cast"),
    ("constant-range", "a[0] = i + 2**70", "64 bits"),
    ("constant-range", "a[0] = 9**9**9", "bits"),
    ("no-common-type", "x = 1\nif i:\n    x = (1, 2)\na[0] = x", "'x'"),
    ("no-common-type", "x = a if i else m", "array"),
    ("redeclared", "x = new_int(1)\nx = new_float(1)", "int32"),
    ("bad-index", "a[0, 1] = 1", "1 axis"),
    ("bad-index", "a[0] = a.shape[1]", "1 items"),
    ("unusable-object", "a[0] = np.random.normal()", "clary.random"),
    ("bad-target", "t = (1, 2)\nt[0] = 1", "tuple"),
    ("bad-unpacking", "x, y = 1, 2, 3", "3 values"),
    ("bad-call", "a[0] = whole(1, 2)", "2 were given"),
    ("bad-call", "a[0] = math.sqrt()", "1 argument"),
    ("recursion", "a[0] = forever(n)", "loop"),
    ("kernel-returns", "return 1", "array"),
    ("divergent-barrier", "if i == n:\n    return\nbarrier()", "line 18"),
    ("divergent-barrier", "for j in range(i):\n    barrier()", "line 18"),
    ("divergent-barrier", "while True:\n    barrier()  #\n    if a[i] > 0: break", "line 20"),
    ("unsupported", "x = []\nx.append(1)", "comprehension"),
    ("unsupported", "x = [1]\nx += [2]", "comprehension"),
    ("unsupported", "x = [k for k in range(i)]", "np.zeros(n)"),
    ("unsupported", "x = [k for k in range(3) if a[k]]", "depends on data"),
    ("unsupported", "x = {1, 2}", "array of bools"),
    ("unsupported", "x = dict(a=1)", "named tuple"),
    ("unsupported", "x = (v for v in (1, 2))", "list"),
    ("unsupported", "raise Custom()", "ValueError"),
    ("unsupported", "match i:\n    case int(): pass", "constants"),
    ("unsupported", "a[0] = np.einsum('i->', a)", "helper"),
    ("unsupported", "a[0] = np.linalg.pinv(m)[0, 0]", "helper"),
    ("unsupported", "x = np.insert(a, 0, 1)", "full size"),
    ("unsupported", "p = Pair(1, 2)\np.x = 3", "_replace"),
    ("unusable-object", "a[0] = NAMES['x']", "named tuple"),
    ("unusable-object", "x = Custom()", "dataclass"),
    ("unknown-attribute", "a[0] = Pair(1, 2).z", "x, y"),
    ("table-too-large", "x = HUGE['items']", "argument"),
    ("wrong-type", "a[0] = a + 1", "sum()"),
    ("wrong-type", "a[0] = math.sqrt(a)", "NumPy"),
    ("wrong-type", "m[0] += 0.5", "wider dtype"),
    ("wrong-type", "x = a[a]", "astype(int)"),
    ("not-constant", "p = local_array(i, float32)", "shape"),
    ("read-only", "FIXED[0] = 1", "copy"),
    ("read-only", "ITEMS[0] = 1", "host"),
    ("bad-shape", "a[0] = m.sum(axis=2)", "axis 2"),
    ("bad-shape", "x = np.array([[1, 2], 3])", "same shape"),
    ("misplaced-array", "p = address(i)", "own variable"),
    (
        "uncertain-alias",
        "x = y = np.zeros(2)\nfor j in range(n):\n    x += 1\n    a[j] = y[0]  #\n    x = y = x * 2",
        "copy",
    ),
    ("bad-format", "printf('%d %d', i)", "more conversions"),
    ("bad-format", "print(f'{a[0]:d}')", "'d'"),
]


def transpile(text, target=None):
    kernel = clary.kernel_from_source(text, "k")
    types = Array1D[float32], Array2D[int32], int
    transpiler = transpile_together([(kernel, types)])
    return transpiler.tuned_form(target) if target else transpiler.plain_form()


def refusal(text, target=None):
    with pytest.raises(clary.CompileError) as caught:
        transpile(text, target)
    return caught.value


@pytest.mark.parametrize(("kind", "body", "words"), ERRORS, ids=[f"{e[0]}: {e[1][:30]}" for e in ERRORS])
def test_an_error_points_at_its_line(kind, body, words):
    text = HEAD + textwrap.indent(body, "    ")
    targets = [_core.Target("gpu", has_float64=False)] + [None] * (kind != "no-device-support")
    for error in (refusal(text, target) for target in targets):
        assert error.kind == kind
        if words is None:
            continue
        lines = text.splitlines()
        marked = [n for n, line in enumerate(lines, 1) if "#" in line and line.split("#")[1].strip() in body]
        assert error.lineno == (marked[-1] if marked else len(lines))
        assert f"    {lines[error.lineno - 1].strip()}\n" in str(error)
        assert re.search(r"^ +\^+\n\S", str(error), re.MULTILINE), "a caret, and then a way out"
        assert words in str(error)


def test_a_parameter_needs_a_type():
    compiler = clary.Compiler()

    @compiler.define("kernel", a="global:ptr_float")
    def half_typed(a, b):
        a[0] = b

    with pytest.raises(clary.CompileError, match="'b' is not known") as caught:
        compiler.code
    assert caught.value.kind == "untyped-parameter"


def test_every_kind_has_a_test():
    kinds = set(re.findall(r'Problem \w+\{"([a-z-]+)"', PROBLEMS.read_text()))
    elsewhere = {"untyped-parameter", "not-differentiable"}  # The second is in tests/gradients.
    assert kinds == {kind for kind, _, _ in ERRORS} | elsewhere


def test_the_chain_of_calls_is_shown():
    text = "def inner(x):\n    return é + x\ndef outer(x):\n    return inner(x)\n" + kernel_of(
        "a[0] = outer(n)"
    )
    message = re.sub(r"<source \w+>", "f.py", str(refusal(text)))
    assert message.splitlines()[1:4] == [
        '  File "f.py", line 2, in inner',
        "    return é + x",
        "           ^",
    ]
    assert re.findall(r"line (\d), in (\w+)", message) == [("2", "inner"), ("4", "outer"), ("6", "k")]


def helpers(count, body):
    chain = "".join(f"def f{j + 1}(x):\n    return {body.replace('f', f'f{j}')}\n" for j in range(count))
    return f"def f0(x):\n    return x + 1\n{chain}def k(a, m, n):\n    a[0] = f{count}(a[1])\n"


def kernel_of(*lines):
    return "def k(a, m, n):\n" + "".join(f"    {line}\n" for line in lines)


def nested_loops(depth, walked):
    return kernel_of(*(f"{' ' * j}for j{j} in {walked}:" for j in range(depth)), " " * depth + "a[0] += 1")


PAST_THE_LIMITS = {
    "a long sum": kernel_of("a[0] = " + " + ".join(["a[1]"] * 1500)),
    "many signs": kernel_of("a[0] = " + "-" * 1500 + "n"),
    "conditional expressions": kernel_of("a[0] = " + "1 if n else " * 400 + "0"),
    "chained comparisons": kernel_of("a[0] = " + " < ".join(["n"] * 5000)),
    "a chain of helpers": helpers(100, "f(x)"),
    "deep expressions in helpers": helpers(60, "-" * 100 + "f(x)"),
    "helpers that double": helpers(50, "f(x) + f(x + 1)"),
    "nested tuple loops": nested_loops(15, "(1, 2, 3, 4)"),
    "tuples that double": kernel_of("t = n, n", *["t = t, t"] * 60),
    "tuples that deepen": kernel_of("t = n", *["t = (t,)"] * 2000),
    "closures that deepen": kernel_of("f = abs", *["f = lambda x, g=f: g(x)"] * 500),
    "strings that double": kernel_of("t = 'ab'", *["t = t + t"] * 60),
    "a range as a tuple": kernel_of("t = tuple(range(10**12))"),
}
WITHIN_THE_LIMITS = {
    "a sum": kernel_of("a[0] = " + " + ".join(["a[1]"] * 900)),
    "a disjunction": kernel_of("a[0] = " + " or ".join(f"n == {j}" for j in range(2000))),
    "elif": kernel_of("if n == 0: pass", *(f"elif n == {j}: a[0] = {j}" for j in range(150))),
    "nested loops": nested_loops(19, "range(n)"),
    "a chain of helpers": helpers(60, "f(x) * 2"),
    "squares": kernel_of("x = n", *["x = x * x + 1"] * 2000, "a[x] = 1"),
    "guards": kernel_of(*(f"if a[{j}] > 0: return" for j in range(1000)), "a[0] = 1"),
}


def on_a_small_stack(work):
    """Other threads than the first may have much less stack than it has."""
    outcome = []
    previous = threading.stack_size(4 << 20)
    thread = threading.Thread(target=lambda: outcome.append(work()))
    thread.start()
    threading.stack_size(previous)
    thread.join()
    return outcome[0]


@pytest.mark.parametrize("name", PAST_THE_LIMITS)
def test_code_past_a_limit_is_refused(name):
    for target in (None, _core.Target("gpu")):
        assert on_a_small_stack(lambda t=target: refusal(PAST_THE_LIMITS[name], t)).kind in (
            "too-deep",
            "too-large",
        )


@pytest.mark.parametrize("name", WITHIN_THE_LIMITS)
def test_large_code_within_the_limits_is_accepted(name):
    for target in (None, _core.Target("gpu"), _core.Target("cpu", float_lanes=8)):
        assert "__kernel" in on_a_small_stack(lambda t=target: transpile(WITHIN_THE_LIMITS[name], t)).source
