"""Threads, signals, forks, exits and failures, amid held launches, pending expressions and a gradient."""

import signal
from pathlib import Path

import pytest

import clary


@pytest.fixture
def trouble(run, layer_library):
    def trouble(*names, device="", status=0):
        return run(
            Path(__file__).with_name("unfinished_work.py"),
            *names,
            status=status,
            OPENCL_LAYERS=layer_library,
            CLARY_DEVICE=clary.Device("cpu").name,
            CLARY_LAYER_DEVICE=device,
            CLARY_LAYER_MEMORY=4_000_000,
            CLARY_FUSE="always",
            POCL_WORK_GROUP_METHOD="loops",  # It compiles faster.
            PYTHONWARNINGS="ignore",  # Of a fork beside threads.
        )

    return trouble


def test_threads_a_fork_and_an_exit(trouble):
    assert trouble("threads", "fork", "a_changing_work_group", "exit_in_the_middle").stderr == ""


def test_failures_and_ctrl_c(trouble):
    failures = "each_failed_call", "lasting_failures", "a_failure_leaves_values_as_they_were", "no_memory"
    result = trouble(*failures, "ctrl_c", "ctrl_c_behind_an_endless_kernel", status=-signal.SIGINT)
    assert "in ctrl_c_behind_an_endless_kernel" in result.stderr


def test_a_gpu_that_is_short_of_memory(trouble):
    trouble("no_room_to_fuse", "no_memory", device="gpu")


def test_a_held_launch_that_fails_is_never_lost_in_silence(trouble):
    stderr = trouble("a_lost_launch_reaches_its_thread_whoever_waits_first", "exit_with_a_lost_launch").stderr
    assert stderr.count("nothing waited for it:\nclEnqueueNDRangeKernel failed") == 1
