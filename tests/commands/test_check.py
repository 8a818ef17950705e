"""`clary check`, on a few probes at a time, and on drivers that tests/layer spoils."""

import json
from collections import Counter

import pytest

from clary import _core


@pytest.fixture
def check_broken(run_clary, disguised):
    return lambda how, *arguments, **settings: (
        run_clary("check", *arguments, status=1, CLARY_LAYER_BREAK=how, **disguised("") | settings).stdout
    )


def test_a_sound_driver_passes(run_clary):
    report = run_clary("check", "negated-sums", "transfers", CLARY_FUSE=0).stdout
    assert _core.list_hardware()[_core.select_hardware("")].driver in report
    assert "CLARY_FUSE=0" in report and "ok       transfers\n" in report
    assert report.endswith("\n2 of 2 probes passed.\n")  # A part does not show that it can be trusted.


@pytest.mark.parametrize(
    ("how", "words"), [("drop", "WRONG    flat-grid\n"), ("crash", "CRASH    flat-grid\n         Aborted\n")]
)
def test_a_fault_of_a_schedule_is_found_with_its_remedy(check_broken, how, words):
    report = check_broken(f"{how}:_wide", "flat-grid", "transfers")
    assert words in report and "CLARY_SCHEDULE=0 avoids it" in report and "ok       transfers" in report
    assert "1 of 2 probes failed" in report and "Set CLARY_SCHEDULE=0, check again" in report


def test_a_fault_of_fusion_needs_only_that_turned_off(check_broken):
    assert "CLARY_FUSE=0 avoids it" in check_broken("drop:fused", "fusion-over-time")


def test_a_hang_ends_and_no_setting_is_promised_in_vain(check_broken):
    report = check_broken("hang:", "negated-sums", "--timeout", 4, CLARY_OPT_DISABLE=1, CLARY_SCHEDULE=0)
    assert (
        "HANG " in report
        and "No answer in 4 seconds" in report
        and "avoids it" not in report.replace("No setting avoids it", "")
    )


def test_mistakes_are_named(run_clary, no_drivers):
    assert "no probe 'speed'; there are: stencils" in run_clary("check", "speed", status=1).stderr
    assert "positive number" in run_clary("check", "--timeout", "nan", status=1).stderr
    assert "simulator" in run_clary("check", "--device", "python", status=1).stderr
    assert "no opencl device" in run_clary("check", status=1, **no_drivers).stderr.lower()


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_each_family_of_schedules_has_a_probe(run_script, disguised, kind):
    script = """
        import json
        from clary._check import schedules
        from clary._check.probe import PROBES, Trial, family_of

        class Plan(Trial):
            def launch(self, kernel, grid, *arguments, local_size=None):
                self.notes.append(family_of(kernel, grid, arguments, local_size))

            def expect(self, *values):
                pass

        plans = {name: Plan() for name in PROBES}
        for name, plan in plans.items():
            PROBES[name].run(plan)
        print(json.dumps([label for plan in plans.values() for label in set(plan.notes)]))
    """
    reached = Counter(json.loads(run_script(script, **disguised(kind)).stdout))
    target = _core.Target(kind)
    families = Counter(_core.schedule_families(target, False))  # Each of two with one label needs a probe.
    families.update(f"cooperative {label}" for label in _core.schedule_families(target, True))
    assert families - reached == Counter(), "add a launch to python/clary/_check/schedules.py"
    assert "folded_wide" in reached
