"""print gives what Python prints, and printf what C does."""

import numpy as np
from forms import Suite, each_form

suite = Suite()
WIDTH = 7


def show(n, x, big, flag, z):
    print()
    print("text", n, x, big, flag, None, 2.0, 1e100, x * 4, -x * 0)
    print(n, (n, x), (), ("a",), sep=" | ", end="!\n")
    print(f"n={n} {n:5d}|{n:<5}|{n:05}|{n:+}|{big:x}|{big:#X}|{n * n:o}|{n:{WIDTH}d}|{n=}")
    print(f"{x:.3f}|{x:10.2e}|{x:g}|{x:+8.1f}|{x:.1%}|{n:.2f}|{flag:d}|{'ab':>4}|{'ab':4}|{'ab'!r}")
    print(f"{n:x}|{x * 4:.3}|{z}|{z:.1f}|{x / 0.125}")
    print('100% "quoted" \\ ??/ %d {} é\t*/', *(n, 1))
    print(*(n, x) * 20)


@suite.kernel(np.int32(-42), np.float32(1.25), np.uint64(2**63 + 10), np.array([0.5 - 2j], np.complex64))
def python_style(n, x, big, z):
    show(n, x, big, n < 0, z[0])


@suite.kernel(np.int32(-42), np.float32(1.25))
def c_style(n, x):
    printf("%d %5i %ld %u %c %s|%-4s|%%\n", n, 7, int(n) << 33, uint(3), 65, "text", "ab")
    printf("%.2f %e %g %v2hlf %x\n", x, x, n, float2(x, 2), 255)


@each_form
def test_print(form, capfd):
    show(-42, 1.25, 2**63 + 10, True, 0.5 - 2j)
    expected = capfd.readouterr().out
    python_style(form)
    assert capfd.readouterr().out == expected


@each_form
def test_printf(form, capfd):
    c_style(form)
    lines = [f"-42     7 {-42 << 33} 3 A text|ab  |%", "1.25 1.250000e+00 -42 1.250000,2.000000 ff"]
    assert capfd.readouterr().out.splitlines() == lines
