"""The grid, the binding and the types that the commands take from a kernel's C."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from clary._call.c_accesses import accesses_of

IMAGE = np.arange(24, dtype=np.float32).reshape(4, 6)
WAVES = (IMAGE + 1j * IMAGE[::-1]).astype(np.complex64)
IDS = "int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0);"


def follow(body, before=""):
    code = f"{before}\nkernel void k(global float* p, global float *q, const int n) {{ {IDS} {body} }}"
    return accesses_of("k", code, {"n": 10}, (6, 4))


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("p[y * w + x] = 1;", ""),
        ("p[mad24(y, w, x)] += 1;", ""),
        ("if (x < n) *(p + x + (size_t)w * (3 - y)) = 1;", ""),
        ("int at = y * w; at += x; p[at] = 1;", ""),
        ("global float *row = &p[y * 6u]; row[min(x + 1, n)] = 1;", ""),
        ("p += y * w; p[x] = 1;", ""),
        ("int2 at = (int2)(x, y); p[at.y * w + at.x] = 1;", ""),
        ("p[get_local_id(0) + 8 * get_group_id(0) + (y << 1) * 3] = 1;", ""),
        (
            "AT(p, x, y) = 1;",
            "#define W 6\n#ifndef W\n#define W 9\n#endif\n#define AT(a, i, j) \\\n a[j*W + i]",
        ),
        (
            "put(p, at(x, y));",
            "int at(int i, int j) { return j * 6 + i; } void put(global T* a, int i) { a[i] = 1; }",
        ),
    ],
)
def test_strides_are_followed_however_they_are_spelt(body, before):
    use = follow(body, before).uses["p"]
    assert (use.strides, use.writes, use.escapes) == ([{0: 1, 1: 6}], True, False)


@pytest.mark.parametrize(
    ("body", "effects"),
    [
        ("q[x] = p[x] == 2 ? p[0] : -*p;", "r"),
        ("q[(int)p[x]] = 2 * vload2(0, p).x;", "r"),
        ("if (x) p[x].y = 1; else *p = q[x];", "w"),
        ("vstore4(vload4(x, q), x, p);", "w"),
        ("((global int*)p)[x] = 1;", "w"),
        ("p->mass = 1;", "w"),
        ("++p[x];", "rw"),
        ("atomic_xchg(&p[x], 1);", "rw"),
        ("global float *a = q, *t; while (n) { a[x] = 1; a = p; }", "w"),
        ("q[x] = sincos(1, p + x);", "?"),
        ("struct S s = {p, 1};", "?"),
        ("q[x] = 1;", ""),
    ],
)
def test_reads_and_writes_are_told_apart(body, effects):
    use = follow(body).uses["p"]
    assert "r" * use.reads + "w" * use.writes + "?" * use.escapes == effects


@given(st.lists(st.sampled_from([*"pqxn(){}[];,*&=?:.+<1", "k", "if", "return", "int", "->", "min", "/ 0"])))
def test_any_tokens_are_followed_or_given_up(tokens):
    found = follow(" ".join(tokens))
    assert found is None or set(found.uses) <= {"p", "q"}


def test_macros_that_hide_an_axis_or_double_each_other_are_given_up():
    assert follow("p[Z] = 1;", "#if A\n#define Z get_global_id(2)\n#else\n#define Z 0\n#endif") is None
    assert follow("M40", "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))) is None


@pytest.fixture
def launch(shell):
    """The result and the warnings, which `run` and `pipe` agree on."""

    def launch(body, data=IMAGE, pointers="global const float* src, global float* dst", **options):
        Path("c.cl").write_text(f"kernel void k({pointers}) {{ {body} }}")
        np.save("in.npy", data)
        flags = "".join(f" --{name} {value}" for name, value in options.items())
        said = shell.warnings(f"run c.cl -i in.npy -o run.npy{flags}")
        np.save("stack.npy", data[np.newaxis] if data.ndim > 2 else data)
        settings = "".join(f" {name}={value}" for name, value in options.items())
        line = f"pipe read path=stack.npy ! opencl filename=c.cl{settings} ! write filename=pipe.npy"
        assert bool(shell.warnings(line)) == bool(said)
        assert np.load("pipe.npy").tobytes() == np.load("run.npy").tobytes()
        return np.load("run.npy"), said

    return launch


@pytest.mark.parametrize(
    ("body", "data", "options", "expected"),
    [
        (f"{IDS} dst[y * w + x] = src[y * w + w - 1 - x];", IMAGE, {}, IMAGE[:, ::-1]),
        (f"{IDS} dst[x * 6 + y] = src[x * 6 + 5 - y];", IMAGE, {}, IMAGE[:, ::-1]),
        (f"{IDS} dst[x * 4 + y] = src[y * w + x];", IMAGE, {"shape": "6,4"}, IMAGE.T),
        (
            f"{IDS} for (int c = 0; c < 3; c++) dst[3 * (y * w + x) + c] += src[3 * (y * w + x) + 2 - c];",
            IMAGE.reshape(2, 4, 3),
            {},
            IMAGE.reshape(2, 4, 3)[..., ::-1],
        ),
        (
            f"{IDS} dst[(get_global_id(2) * get_global_size(1) + y) * w + x] = x + 10 * y;",
            IMAGE.reshape(2, 3, 4),
            {},
            np.broadcast_to(np.arange(4) + 10 * np.arange(3)[:, None], (2, 3, 4)),
        ),
        ("int i = get_global_id(0); vstore2(vload2(i, src).yx, i, dst);", IMAGE, {}, IMAGE.astype(int) ^ 1),
        (
            "int i = get_global_id(0); if (i < 12) dst[2 * i] = 1; else dst[2 * i - 23] = 2;",
            IMAGE,
            {},
            IMAGE % 2 + 1,
        ),
    ],
)
def test_the_grid_follows_the_indices(launch, body, data, options, expected):
    result, said = launch(body, data, **options)
    assert_array_equal(result, expected)
    assert said == ""


def test_an_included_file_shows_the_grid(shell, write):
    write("at.h", "#define AT get_global_id(0)")
    write("c.cl", '#include "at.h"\nkernel void k(global const float* a, global float* b) { b[AT] = a[AT]; }')
    np.save("in.npy", IMAGE)
    assert shell.warnings("run c.cl -i in.npy -o out.npy") == ""
    assert_array_equal(np.load("out.npy"), IMAGE)


@pytest.mark.parametrize(
    ("data", "words"), [(IMAGE, "with the sizes 6,4"), (IMAGE.ravel(), "asks for the axes (0, 1)")]
)
def test_a_grid_that_the_source_does_not_show_gets_a_warning(launch, data, words):
    body = f"{IDS} dst[(x + y * w) % 24] = 1;"
    assert words in launch(body, data)[1]
    assert launch(body, data, grid="6,4")[1] == ""


@pytest.mark.parametrize(
    "body",
    [
        f"{IDS} b[x * get_global_size(1) + y] = a[y * w + x];",
        "b[get_global_id(0)] = a[2 * get_global_id(0)];",
    ],
)
def test_an_output_that_needs_a_shape_of_its_own_is_refused(shell, write, body):
    write("c.cl", f"kernel void k(global const float* a, global float* b) {{ {body} }}")
    np.save("in.npy", IMAGE)
    assert "another shape" in shell.fails("run c.cl -i in.npy -o out.npy")


@pytest.mark.parametrize(
    "statement", ["dst[i] = 2 * src[i];", "dst[i] += 2 * src[i];", "dst[i] = src[i] *= 2;"]
)
def test_the_output_takes_the_pointer_that_is_written(launch, statement):
    body = f"int i = get_global_id(0); {statement}"
    result, said = launch(body, pointers="global float* dst, global float* src")
    assert_array_equal(result, 2 * IMAGE)
    assert said == ""


def test_files_that_could_be_bound_either_way_get_a_warning(launch, shell):
    body = "int i = get_global_id(0); a[i] += b[i]; b[i] += 1;"
    assert "--output a=PATH" in launch(body, pointers="global float* a, global float* b")[1]
    assert shell.warnings("run c.cl -i in.npy -o a=out.npy") == ""
    assert_array_equal(np.load("out.npy"), IMAGE)


def test_either_name_of_a_swapped_pair_gets_the_newest_values(shell, write):
    write("c.cl", "kernel void k(global float* new, global float* old) { new[0] = old[0] + 1; }")
    np.save("in.npy", np.zeros(1))
    assert shell.warnings("run c.cl -i old=in.npy -o old=out.npy --swap new,old -n 3") == ""
    assert np.load("out.npy").tolist() == [3]


def test_a_binary_that_leaves_its_output_zeroed_gets_a_warning(shell, write):
    write(
        "c.cl",
        "kernel void k(global float* a, global float* b) { a[get_global_id(0)] = b[get_global_id(0)]; }",
    )
    np.save("in.npy", IMAGE.ravel())
    shell("build c.cl -o c.clb")
    assert "--output a=PATH" in shell.warnings("run c.clb -i in.npy -o out.npy")
    assert "const" in shell.warnings("pipe read path=in.npy ! opencl filename=c.clb ! write filename=o.npy")


@pytest.mark.parametrize(
    ("statements", "data", "options", "expected"),
    [
        ("dst[i] = src[2 * i + 1];", WAVES, {}, WAVES.imag),
        ("dst[i] = src[2 * i + 1];", WAVES.astype(complex), {"shape": 24}, WAVES.imag.ravel()),
        ("dst[2 * i] = src[2 * i]; dst[2 * i + 1] = -src[2 * i + 1];", WAVES, {}, WAVES.conj()),
        ("dst[2 * i + 1] = src[i];", IMAGE, {"dtype": "complex64"}, np.complex64(IMAGE * 1j)),
    ],
)
def test_complex_numbers_for_a_pointer_to_floats(launch, statements, data, options, expected):
    result, said = launch(f"int i = get_global_id(0); {statements}", data, **options)
    assert_array_equal(result, expected, strict=True)
    assert said == ""


def test_complex_numbers_for_a_kernel_that_shows_no_pairs(launch, shell, write):
    result, said = launch("dst[get_global_id(0)] = 2 * src[get_global_id(0)];", WAVES)
    assert_array_equal(result, 2 * WAVES, strict=True)
    assert "separate elements" in said
    shell("build c.cl -o c.clb")
    assert "--dtype dst=TYPE" in shell.fails("run c.clb -i in.npy -o out.npy")
