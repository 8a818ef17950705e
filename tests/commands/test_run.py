"""`clary run` and `clary tune`."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from clary._backends import tuning_results
from clary._cli import COMMANDS, main
from support import ROOT, assert_alike

FOO, BAR = np.random.default_rng(0).random((2, 6, 8), np.float32)


@pytest.fixture(autouse=True)
def inputs(shell):
    FOO.tofile("foo.bin")
    BAR.tofile("bar.bin")
    np.save("foo.npy", FOO)
    np.save("bar.npy", BAR.astype(">f8"))
    np.save("counts.npy", np.arange(48).reshape(6, 8))


def swept(u, sweeps, charge=None):
    u = u.copy()
    for _ in range(sweeps):
        inner = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] = (inner - (0 if charge is None else charge[1:-1, 1:-1])) / 4
    return u


def test_raw_files_bind_in_order(shell):
    assert shell("run k.cl -k blend --input foo.bin --input bar.bin --output baz.bin") == ""
    assert_allclose(np.fromfile("baz.bin", np.float32), (FOO + 2 * BAR).ravel())


def test_names_conversion_and_a_flat_kernel_over_an_image(shell):
    shell("run k.cl -k blend -i bar.npy foo=foo.npy -o baz=baz.npy")
    result = np.load("baz.npy")
    assert result.dtype == np.float32
    assert_allclose(result, FOO + 2 * BAR)


def test_an_extension_may_be_in_capitals(shell):
    os.rename("k.cl", "K.CL")
    os.rename("k.py", "K.PY")
    shell("run K.CL -k blend -i foo.npy bar.npy -o baz.npy")
    assert_allclose(np.load("baz.npy"), FOO + 2 * BAR)
    shell("run K.PY -k square -i foo.npy -o out.npy")
    assert_allclose(np.load("out.npy"), FOO**2)


def test_a_binary_that_may_be_flat_warns_about_a_grid_of_more_axes(shell, capsys):
    shell("build k.cl -o k.clb")
    line = "run k.clb -k blend -i foo.npy bar.npy -o baz.npy"
    assert main(line.split()) == 0
    assert "give --grid with the one size 48" in capsys.readouterr().err
    assert main([*line.split(), "--grid", "48"]) == 0
    assert capsys.readouterr().err == ""
    assert_allclose(np.load("baz.npy"), FOO + 2 * BAR)


def test_a_bundle_of_a_flat_python_kernel_covers_an_image(shell, write):
    write(
        "flat.py",
        """
        import clary

        compiler = clary.Compiler()

        @compiler.define("kernel", out="global:ptr_float", a="global:const:ptr_float")
        def twice(out, a):
            out[get_global_id(0)] = 2 * a[get_global_id(0)]
        """,
    )
    shell("build flat.py -o flat.clb")
    shell("run flat.clb -i foo.npy -o out.npy")
    assert_allclose(np.load("out.npy"), 2 * FOO)


def test_a_kernel_of_rows_runs_once_for_each_row(shell, write):
    write(
        "rows.py",
        "import clary\n@clary.kernel\ndef add(out, a):\n    i = get_global_id(0)\n    out[i] += a[i]",
    )
    shell("run rows.py -i a=foo.npy -o out=out.npy")
    assert_allclose(np.load("out.npy"), FOO)


def test_const_decides_the_binding_and_outputs_start_zeroed(shell):
    shell("run k.cl -k shift -i counts.npy -o out.csv --set by=-3")
    assert Path("out.csv").read_text().splitlines()[0] == "-3,-2,-1,0,1,2,3,4"


def test_vectors_and_two_outputs(shell):
    shell("run k.cl -k turn -i z=foo.bin -o z=z.bin -o out.npy --set by=1,-2")
    expected = FOO.reshape(-1, 2)[:, ::-1] * np.float32([1, -2])
    assert_array_equal(np.load("out.npy"), expected)
    assert Path("z.bin").read_bytes() == expected.tobytes()


def test_a_given_grid_allows_a_short_input(shell):
    FOO[0].tofile("short.bin")
    shell("run k.cl -k blend -i bar.bin short.bin -o baz.npy --grid 8")
    assert_allclose(np.load("baz.npy"), [*(BAR[0] + 2 * FOO[0]), *[0] * 40])


def test_macros_includes_and_local_memory(shell, write):
    Path("c").mkdir()
    write("c/one.h", "#define ONE 1")
    write(
        "c/ids.cl",
        """#include "one.h"
        kernel void ids(global int* out, local int* shared) {
            shared[get_local_id(0)] = get_local_id(0) * STEP + ONE;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = shared[3 - get_local_id(0)];
        }""",
    )
    line = "c/ids.cl -o out.npy --grid 8 --set shared=16 -D STEP=10"
    shell(f"run {line} --local-size 4")
    assert np.load("out.npy").tolist() == [31, 21, 11, 1] * 2
    assert "not safe" in shell.fails(f"tune {line}")


def test_an_unannotated_kernel_takes_the_types_of_its_files(shell):
    shell("run k.py -k square -i foo.npy -o out.npy")
    assert_alike(np.load("out.npy"), FOO**2)
    shell("run k.py -k square -i foo.bin -o out.npy --shape 6x8 --dtype float32 --set scale=0.5")
    assert_alike(np.load("out.npy"), FOO**2 / 2)


def test_an_output_of_another_rank_written_by_a_helper(shell):
    Path("table.csv").write_bytes(b"\xef\xbb\xbfa;b\r\n1,5;2\r\n\r\n3;4,25\r\n")
    shell("run k.py -k row_sums -i table.csv -o sums.txt --shape 2")
    assert Path("sums.txt").read_text() == "3.5\n7.25\n"


def test_an_array_is_updated_in_place_over_its_own_file(shell):
    np.save("a.npy", np.arange(4))
    os.chmod("a.npy", 0o640)
    os.symlink("a.npy", "link.npy")
    report = shell("run k.py -k bump -i a.npy -o link.npy --set by=2 -n 5 --time")
    assert np.load("a.npy").tolist() == [10, 11, 12, 13]
    assert os.path.islink("link.npy") and os.stat("a.npy").st_mode & 0o777 == 0o640
    assert "bump[4] on" in report and "median of 5" in report


@pytest.mark.parametrize(("sweeps", "output"), [(1, ""), (4, "new="), (7, "old=")])
def test_swapping_keeps_the_boundary_and_saves_the_newest(shell, sweeps, output):
    shell(f"run k.py -k relax -i foo.npy -o {output}out.npy --swap new,old -n {sweeps}")
    assert_allclose(np.load("out.npy"), swept(FOO, sweeps), rtol=1e-5)


def test_the_laplace_sample(shell):
    charge = np.random.default_rng(1).random((12, 12), np.float32)
    np.save("q.npy", charge)
    sample = shlex.quote(str(ROOT / "samples/laplace.py"))
    shell(f"run {sample} -D n=12 -i q.npy -o u=u.npy -o w=plot.png --swap w,u -n 30 --plot magma")
    assert_allclose(np.load("u.npy"), swept(0 * charge, 30, charge), rtol=1e-5)
    assert imageio.imread("plot.png").shape == (480, 640, 4)


def test_a_bundle_keeps_its_checks(shell, write):
    write(
        "typed.py",
        """
        from clary import Array2D, float32, get_global_id, kernel

        @kernel
        def scale(out: Array2D[float32], a: Array2D[float32], by: float32):
            out[get_global_id(0), get_global_id(1)] = a[get_global_id(0), get_global_id(1)] * by
        """,
    )
    shell("build typed.py -o typed.clb")
    os.remove("typed.py")
    shell("run typed.clb -i foo.npy -o out.npy --set by=3")
    assert_allclose(np.load("out.npy"), FOO * 3)
    shell("pipe read path=bar.npy ! opencl filename=typed.clb by=2 ! write filename=out.npy")
    assert_allclose(np.load("out.npy"), BAR * 2)
    assert re.search(
        "IndexError.*typed.py", shell.fails("run typed.clb -i foo.npy -o out.npy --set by=3 --grid 7,8"), re.S
    )
    assert "2-D array" in shell.fails("run typed.clb -i foo.bin -o out.npy --set by=3")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("k.cl -i foo.bin", "several kernels, so name one: "),
        ("k.cl -k blnd", "did you mean 'blend'"),
        ("missing.cl", "no such file"),
        ("k.cl -k blend -i foo.bin -o o.bin", "'bar' of blend(foo, bar, baz) is unbound"),
        ("k.cl -k blend -i fo=foo.bin", "did you mean 'foo'"),
        ("k.cl -k blend -i foo=foo.bin foo=bar.bin", "given twice"),
        ("k.cl -k blend -i foo.bin foo.bin foo.bin foo.bin", "too few arrays for 4 inputs"),
        ("k.cl -k blend -i foo.bin odd.bin -o o.bin", "7 bytes, which is no whole number of float32"),
        (
            "k.cl -k blend -i foo.bin short.bin -o o.bin",
            "'bar' has shape (8,), which is smaller than the grid",
        ),
        ("k.cl -k blend -i foo.bin missing.bin -o o.bin", "missing.bin"),
        ("k.cl -k blend -i foo.bin pickled.npy -o o.bin", "pickled.npy cannot be read"),
        ("k.cl -k blend -i foo.bin bar.bin -o o.xyz", "the extension gives the format"),
        ("k.cl -k blend -i foo.bin bar.bin -o nowhere/o.bin", "there is no folder nowhere"),
        ("k.cl -k blend -i foo.bin -o o.bin ./o.bin", "given for two outputs"),
        ("k.cl -k blend -i foo.bin bar.bin -o o.bin --shape foo=5,5", "needs 25"),
        ("k.cl -k blend -i foo.bin bar.bin -o o.bin --dtype baz=int32", "declares 'baz' as float32"),
        ("k.cl -k blend -i foo.npy bar.bin -o o.bin --swap foo,bar", "cannot be swapped"),
        ("k.cl -k blend -i foo.npy bar.npy -o o.png --plot virids", "did you mean 'viridis'"),
        ("k.cl -k blend -i foo.bin -o o.bin --set bar=1", "it is an array"),
        ("k.cl -k shift -i counts.npy -o o.bin", "give --set by=VALUE"),
        ("k.cl -k shift -i counts.npy -o o.bin --set by=lots", "expected a number, got 'lots'"),
        ("k.cl -k shift -i counts.npy -o o.bin --set by=1.5", "expects int32"),
        ("k.cl -k shift -i foo.npy -o o.bin --set by=1", "int16 cannot hold 0.85"),
        ("k.cl -k shift -i out=counts.npy -o in=o.bin --set by=1", "never writes 'in'"),
        ("k.cl -k shift -i by=counts.npy", "'by' is a number"),
        ("k.cl -k turn -i foo.bin -o o.bin --set by=1,2,3", "expected float2, got 3 numbers"),
        ("k.py -k square -i foo.bin -o o.bin", "--dtype float32"),
        ("k.py -k square -i foo.bin -o o.bin --dtype float32", "float32 of shape (48,)"),
        ("k.py -k bump -i foo.npy -o o.bin", "'by' of bump(a, by) is unbound"),
        ("k.py -k square -i foo.npy -o bar.npy --shape 7,8", "IndexError"),
    ],
)
def test_mistakes_are_named_and_cost_no_file(shell, line, message):
    Path("odd.bin").write_bytes(bytes(7))
    FOO[0].tofile("short.bin")
    np.save("pickled.npy", np.array([{}, 1], object))
    assert message in shell.fails(f"run {line}")


def test_the_simulator_reports_a_race_as_a_message(shell):
    Path("racy.py").write_text("import clary\n@clary.kernel\ndef last(a):\n    a[0] = get_global_id(0) + 1\n")
    assert "data race" in shell.fails("run racy.py -k last -o o.npy --shape 6 --grid 6 --device python")


def test_ctrl_c_costs_no_file_and_a_terminal_gets_a_bar(tmp_path):
    import pty
    import termios

    terminal, its_end = pty.openpty()
    termios.tcsetwinsize(its_end, (24, 80))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    line = "-m clary run k.py -k relax -i foo.npy -o bar.npy --swap new,old -n 1000000000"
    with subprocess.Popen([sys.executable, *line.split()], stderr=its_end) as process:
        os.close(its_end)
        try:
            shown = b""
            while b"/1000000000" not in shown:
                shown += os.read(terminal, 1000)
            time.sleep(0.1)
        finally:
            process.send_signal(signal.SIGINT)
    os.close(terminal)
    assert process.returncode == 130
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_tuning_a_python_kernel_is_remembered_by_run(shell, monkeypatch, tmp_path):
    from clary._launch import tune

    compare = tune.compare
    monkeypatch.setattr(tune, "compare", lambda name, first, all, *rest: compare(name, first, all[:2], *rest))
    monkeypatch.setenv("CLARY_CACHE_DIR", str(tmp_path / "cache"))
    line = "k.py -k relax -i foo.npy -o out.npy"
    assert len(shell(f"tune {line}").splitlines()) == 4
    assert not Path("out.npy").exists()
    recall, asked = tuning_results.recall, []
    monkeypatch.setattr(tuning_results, "recall", lambda path: asked.append(path) or recall(path))
    shell(f"run {line}")
    assert asked == tuning_results.files()
    assert_allclose(np.load("out.npy")[1:-1, 1:-1], swept(FOO, 1)[1:-1, 1:-1], rtol=1e-5)


def test_tuning_c_varies_the_work_group(shell, monkeypatch, tmp_path):
    monkeypatch.setenv("CLARY_CACHE_DIR", str(tmp_path / "cache"))
    line = "k.cl -k blend -i foo.bin bar.bin -o out.npy"
    table = shell(f"tune {line}")
    assert all(text in table for text in ("default", "work-group 16\n", "work-group 48\n", "\n*"))
    recall, asked = tuning_results.recall, []
    monkeypatch.setattr(tuning_results, "recall", lambda path: asked.append(path) or recall(path))
    shell(f"run {line}")
    assert asked == tuning_results.files()
    assert_allclose(np.load("out.npy"), (FOO + 2 * BAR).ravel())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_an_example_and_is_in_the_manual(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"clary {command}" in capsys.readouterr().out.partition("example:")[2]
    assert f"`clary {command}" in (ROOT / "docs/cli.md").read_text()


def test_the_manuals_commands_run(shell, write):
    page = (ROOT / "docs/cli.md").read_text()
    blocks = {
        kind: re.findall(rf"^```{kind}\n(.*?)^```$", page, re.M | re.S) for kind in ("python", "toml", "sh")
    }
    exec(blocks["python"][0], {})
    write("sharpen.toml", blocks["toml"][0])
    for line in "".join(blocks["sh"]).splitlines():
        # Tuning builds many programs, and the tests above cover it.
        shell(line.removeprefix("clary ").replace("tune ", "run "))
    assert_allclose(imageio.imread("cubes.tif"), np.load("image.npy") ** 3, rtol=1e-5)
    assert all(Path(name).exists() for name in ("out.tif", "frame-004.png", "sharp.tif", "smooth.png"))
