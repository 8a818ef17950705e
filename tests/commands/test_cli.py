"""`clary devices`, `clary dump`, CLARY_DUMP and the Laplace sample."""

import runpy

import numpy as np
import pytest

import clary
from clary._cli import COMMANDS, main
from support import ROOT

LAPLACE = ROOT / "samples" / "laplace.py"

SOLVER = """
    import numpy as np
    import clary
    from clary import Array1D, float32, get_global_id

    print("chatter")
    width = 111

    @clary.kernel
    def launched(a, by):
        a[get_global_id(0)] += by * width

    @clary.kernel
    def annotated(a: Array1D[float32]):
        a[0] = 1

    @clary.kernel
    def mystery(p, q):
        p[0] = q

    a = clary.asarray(np.zeros(4, np.int16))
    assert a.numpy().sum() == 0
    try:
        launched[4](a, 2)
    except Exception:
        pass
    raise SystemExit("the solver ran")
"""


def test_laplace_equals_numpys_sweeps():
    sample = runpy.run_path(str(LAPLACE))
    q = sample["point_charges"](300)
    u = np.zeros_like(q)
    for _ in range(sample["sweeps"]):
        u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - q[1:-1, 1:-1]) / 4
    np.testing.assert_allclose(sample["potential"](q), u, atol=1e-3)


def test_laplace_draws_its_plot_and_a_second_run_builds_nothing(run, tmp_path):
    cache = {"CLARY_CACHE_DIR": tmp_path / "cache", "CLARY_CACHE_SIZE": 100}
    run(LAPLACE, CLARY_DUMP="dump", **cache)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert sorted(path.name for path in (tmp_path / "dump").iterdir()) == ["solve.cl", "solve.tuned.cl"]
    run(LAPLACE, CLARY_NO_BUILD=1, PYTHONHASHSEED=7, **cache)


def test_dump_needs_no_device(run_clary, write, no_drivers, tmp_path):
    text = run_clary("dump", LAPLACE, **no_drivers).stdout
    assert "void solve(" in text and "get_global_size(0)" in text and "300" not in text
    assert not (tmp_path / "plot.png").exists()
    text = run_clary("dump", write("solver.py", SOLVER), "-D", "width=123", **no_drivers).stdout
    assert "123" in text and "111" not in text


def test_dump_stops_at_the_first_launch(run_clary, write, no_drivers, tmp_path):
    result = run_clary("dump", write("solver.py", SOLVER), "-o", "out/c", **no_drivers)
    assert sorted(path.name for path in (tmp_path / "out/c").iterdir()) == ["annotated.cl", "launched.cl"]
    launched = (tmp_path / "out/c/launched.cl").read_text()
    assert "short" in launched and "111" in launched
    assert "'mystery' has no types for p, q" in result.stderr
    assert "chatter" not in result.stdout


def test_dump_takes_the_constants_of_the_first_compile(write, capsys):
    script = """
        from clary import Device
        device = Device()
        a = device.buffer(size=1 << 32)
        @device.define("kernel", a="global:ptr_int")
        def k(a):
            a[0] = N
        device.compile(device.define.code, constants={"N": 777}, includes=["// first"])
        raise SystemExit("the solver ran")
    """
    assert main(["dump", str(write("declared.py", script))]) == 0
    text = capsys.readouterr().out
    assert "777" in text and "// first" in text


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        (None, [], "no such file"),
        ("x = 1", [], "defines no kernels"),
        ("\nimport no_such_module", [], "mistake.py:2"),
        ("def (", [], "SyntaxError"),
        (SOLVER, ["-k", "other"], "no kernel 'other'; it has: annotated, launched, mystery"),
        (SOLVER, ["-k", "mystery"], "Annotate its parameters"),
        (SOLVER, ["-D", "width"], "-D takes"),
        (SOLVER.replace("a[0] = 1", "a[0] = widht"), [], "width"),
    ],
)
def test_dump_explains_mistakes(write, tmp_path, capsys, text, arguments, words):
    if text:
        write("mistake.py", text)
    assert main(["dump", str(tmp_path / "mistake.py"), "-o", str(tmp_path / "out"), *arguments]) == 1
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_devices_marks_the_default(capsys):
    assert main(["devices"]) == 0
    (marked,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("*")]
    assert clary.default_device().name in marked


def test_devices_explains_an_empty_list(run_clary, no_drivers):
    assert "pocl" in run_clary("devices", status=1, **no_drivers).stderr.lower()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"clary {command}" in capsys.readouterr().out.partition("example:")[2]


def test_importing_loads_nothing_heavy_and_opens_no_driver(run):
    script = "import clary, sys; clary.Device(); print(*sys.modules, open('/proc/self/maps').read())"
    loaded = run("-c", script).stdout
    assert [name for name in ("matplotlib", "tqdm", "argparse", "libpocl") if name in loaded] == []


def test_kernels_that_are_named_take_their_types_from_later_launches(write, tmp_path, capsys):
    script = """
        import clary, clary.numpy as np

        @clary.kernel
        def first(a):
            a[clary.get_global_id(0)] += 1

        @clary.kernel
        def second(a, by):
            a[clary.get_global_id(0)] *= by

        @clary.kernel
        def never(a):
            a[0] = 0

        a = np.zeros(4)
        while not a.max():
            first[4](a)
            second[4](a.astype(np.int16), 3)
    """
    path, bundle = str(write("solver.py", script)), tmp_path / "solver.clb"
    assert main(["build", path, "-k", "first", "-k", "second", "-o", str(bundle)]) == 0
    device, a = clary.Device(), np.ones(4, np.int16)
    program = device.load(bundle)
    program.second(device.queue, [4], None, a, 5)
    assert (list(program), a.tolist()) == (["first", "second"], [5] * 4)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("clary._call.script.MOST_IDLE_LAUNCHES", 20)
        assert main(["dump", path, "-k", "never"]) != 0
    assert "'never' has no types" in capsys.readouterr().err
    assert clary.numpy.ones(4, device="python").max() == 1  # No launch that does nothing is left.
