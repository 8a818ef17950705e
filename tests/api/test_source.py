"""Finding the text of a live function. Nothing here needs a device."""

import importlib.util
import sys
import zipfile
from importlib.machinery import PathFinder

import numpy as np
import pytest

import clary
from clary import Array1D, float32

A = Array1D[float32]


@pytest.fixture
def load(write, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = []

    def load(name, text):
        write(f"{name}.py", text)
        names.append(name)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    yield load
    for name in names:
        del sys.modules[name]


KERNEL = """
    import clary

    @clary.kernel
    def k(a):
        a[0] = 111
"""
HELPER = """
    def offset(x):
        return x + 111
"""


def test_a_kernel_keeps_the_text_that_was_imported(load, write):
    module = load("edited", KERNEL)
    write("edited.py", KERNEL.replace("111", "222"))
    assert "111" in module.k.source(A)


def test_an_edit_that_leaves_the_bytecode_alone_is_not_compiled(load, write):
    text = KERNEL.replace("a[0] = 111", "x: clary.int16 = int(a[1]); a[0] = x")
    module = load("edited", text)
    write("edited.py", text.replace("int16", "int64") + "\n")
    assert "short" in module.k.source(A)


def test_a_helper_keeps_the_text_that_the_decorator_saw(load, write):
    helpers = load("helpers", HELPER)

    @clary.kernel
    def k(a):
        a[0] = helpers.offset(a[1])

    write("helpers.py", HELPER.replace("111", "222"))
    assert "111" in k.source(A)


@clary.kernel
def apply(a, f):
    a[0] = f(a[1])


@pytest.mark.parametrize("edit", [("111", "222"), ("+", "-"), ("offset", "other"), ("return", "return (")])
def test_a_helper_edited_before_its_first_use_is_refused(load, write, edit):
    helpers = load("helpers", HELPER)
    write("helpers.py", HELPER.replace(*edit))
    with pytest.raises(clary.CompileError, match="changed since 'offset' was imported"):
        apply.source(A, helpers.offset)


def test_a_helper_that_only_moved_is_found(load, write):
    helpers = load("helpers", HELPER)
    write("helpers.py", "\n    import math\n\n" + HELPER)
    assert "111" in apply.source(A, helpers.offset)


def test_a_reloaded_module_gives_the_new_text(load, write):
    module = load("edited", KERNEL)
    old = module.k
    write("edited.py", KERNEL.replace("111", "2222"))
    assert "2222" in importlib.reload(module).k.source(A)
    assert "111" in old.source(A)


def test_a_nested_function_may_have_text_at_column_zero(load):
    text = 'def make():\n    def k(a):\n        """One\nTwo"""\n# Three\n        a[0] = 111\n    return k\n'
    assert "111" in clary.kernel(load("nested", text).make()).source(A)


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize(
    "data",
    [
        "\ufeffdef k(é):\r\n\té[0] = 111\r\n".encode(),
        "# coding: latin-1\n\x0c\ndef k(é):\n    é[0] = 111".encode("latin-1"),
        "# José\n# coding: cp1252\ndef k(é):\r    é[0] = 111\r".encode("cp1252"),
        b"# caf\xe9\ndef k(a):\n    a[0] = 111  # \xb5m\n",
        "x = 1\n\x0c\ndef k(a):  # \x0c\u2028\x85 so\n    a[0] = 111\n".encode(),
    ],
)
def test_files_as_editors_save_them(tmp_path, data, is_zipped):
    (tmp_path / "saved.py").write_bytes(data)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(tmp_path / "saved.py", "saved.py")
    spec = PathFinder.find_spec("saved", [str(tmp_path / "all.zip" if is_zipped else tmp_path)])
    module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except SyntaxError:  # Later versions of Python refuse a stray byte themselves.
        assert b"\xe9" in data
        return
    assert "111" in clary.kernel(module.k).source(A)


def test_lambdas_on_one_line_are_told_apart():
    first, second, maker = (lambda x: x + 111), (lambda x: x + 222), (lambda y: lambda x: x * 333 + y)
    for function, number in [(first, "111"), (second, "222"), (maker(1), "333")]:
        source = apply.source(A, function)
        assert [found for found in ("111", "222", "333") if found in source] == [number]


def test_an_assert_that_pytest_rewrote_still_compiles():
    @clary.kernel
    def k(a, n):
        for i in range(n):
            if i > 2:
                assert a[i] > 0, "positive"
        a[0] = 111
        assert n > 0

    assert "111" in k.source(A, int)


def test_exec_names_the_way_out():
    namespace = {}
    exec("def k(a):\n    a[0] = 1", namespace)
    with pytest.raises(clary.CompileError, match="kernel_from_source"):
        clary.kernel(namespace["k"]).source(A)


def test_python_dash_c(run):
    text = (
        "import clary\n@clary.kernel\ndef k(a):\n    a[0] = 111\nprint(k.source(clary.Array1D[clary.int32]))"
    )
    assert "111" in run("-c", text, "an", "argument").stdout


def test_a_cell_compiled_statement_by_statement():
    import ast
    import linecache

    cell = "import math\ndef k(a):\n    a[0] = math.sqrt(a[1]) + 111\n"
    linecache.cache["<cell 1>"] = (len(cell), None, cell.splitlines(keepends=True), "<cell 1>")
    namespace = {}
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), "<cell 1>", "exec"), namespace)
    assert "111" in clary.kernel(namespace["k"]).source(A)


def test_postponed_annotations_see_the_enclosing_function(load):
    text = """
        from __future__ import annotations
        import clary

        def make(element):
            @clary.kernel
            def k(a: clary.Array1D[element]):
                a[0] = 1
            return k
    """
    assert "short" in load("postponed", text).make(np.int16).source()


def test_kernel_from_source_takes_indented_text_and_options():
    k = clary.kernel_from_source("\n    def k(a):\r\n        a[0] = a[1] * 0.1\n", "k", real=np.float64)
    assert "double" in k.source(Array1D[np.int32])


def test_kernel_from_source_refuses_bad_text():
    with pytest.raises(clary.CompileError, match="SyntaxError") as caught:
        clary.kernel_from_source("def k(a):\n    a[0] = = 1", "k")
    assert caught.value.lineno == 2
    with pytest.raises(ValueError, match="no function 'j'; it has: k"):
        clary.kernel_from_source("def k(a): pass", "j")
    with pytest.raises(clary.CompileError, match="the limit is"):
        clary.kernel_from_source("#" * (5 << 20), "k")


@pytest.mark.parametrize("terms", [1500, 100_000])
def test_a_deep_expression_is_refused(terms):
    with pytest.raises(clary.CompileError, match="deep|nest"):
        clary.kernel_from_source("def k(a):\n    a[0] = 1" + " + a[0]" * terms, "k").source(A)


def test_the_hash_seed_changes_nothing(run_script):
    script = """
        import clary, math
        one, two, three = 1.5, (2, 3), 4
        def f(x): return math.sin(x) * one
        def g(x): return f(x) + two[1]
        @clary.kernel
        def k(a: clary.Array1D[clary.float32]):
            p, q, r = a[0], a[1], a[2]
            a[0] = g(p) + f(q) + r * three
        print(k.source())
    """
    assert run_script(script, PYTHONHASHSEED=1).stdout == run_script(script, PYTHONHASHSEED=2).stdout
