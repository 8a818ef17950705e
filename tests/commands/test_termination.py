"""A command that is told to end leaves nothing behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from clary._base.termination import cleaning_up_on_termination
from clary._formats.drafts import Drafts

SLOW_COMPILER = """
    import pathlib, time
    pathlib.Path("started").touch()
    time.sleep(600)
"""
ENDLESS = """
    kernel void k(global const float* a, volatile global float* b) {
        while (a[0] == 0) b[get_global_id(0)] += 1;
    }
"""


@pytest.mark.parametrize(
    ("line", "sign", "number"),
    [
        ("run k.py -k bump -i a.npy -o a.npy --set by=1 -n 1000000000", ".clary-*", signal.SIGHUP),
        (
            "pipe read path=a.npy ! opencl filename=endless.cl ! write filename=a.npy",
            ".clary-*/*",
            signal.SIGTERM,
        ),
        ("build k.cl -o k.clb", "scratch/*/started", signal.SIGTERM),
    ],
)
def test_a_signal_leaves_the_folder_as_it_was(shell, write, tmp_path, line, sign, number):
    np.save("a.npy", np.zeros(4, np.float32))
    write("endless.cl", ENDLESS)
    Path("scratch").mkdir()
    settings = {"TMPDIR": str(tmp_path / "scratch")}
    if line.startswith("build"):
        settings["CLARY_COMPILER"] = (
            f"'{sys.executable}' '{write('cc.py', SLOW_COMPILER)}' {{input}} {{output}}"
        )
    before = shell.files()
    # The tests themselves may run under nohup.
    command = ["env", "--default-signal", sys.executable, "-m", "clary", *line.split()]
    with subprocess.Popen(command, env=os.environ | settings) as child:
        try:
            while child.poll() is None and not any(tmp_path.glob(sign)):
                time.sleep(0.02)
            child.send_signal(number)
            assert child.wait(120) == -number
        finally:
            child.kill()
    assert shell.files() == before


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, -15), (signal.SIGINT, -2)])
def test_drafts_go_though_the_signal_skips_their_cleaning(run_script, tmp_path, number, status):
    script = f"""
        import pathlib, signal
        from clary._formats.drafts import Drafts
        from clary._base.termination import cleaning_up_on_termination

        signal.signal(signal.SIGINT, signal.default_int_handler)
        with cleaning_up_on_termination():
            Drafts().reserve(pathlib.Path("a")).touch()
            signal.raise_signal({number:d})
    """
    run_script(script, status=status)
    assert os.listdir(tmp_path) == ["script.py"]


def test_an_ignored_signal_stays_ignored():
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with cleaning_up_on_termination():
            assert signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    finally:
        signal.signal(signal.SIGHUP, earlier)


def test_outputs_appear_together_though_an_interrupt_comes_between(tmp_path, monkeypatch):
    def replace_and_interrupt(draft, target):
        monkeypatch.undo()
        os.replace(draft, target)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Drafts() as drafts:
        for name in "ab":
            drafts.reserve(tmp_path / name).touch()
        monkeypatch.setattr(os, "replace", replace_and_interrupt)
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]
