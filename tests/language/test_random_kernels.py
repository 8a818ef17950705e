import pytest
from random_kernels import BATCH, array_disagreements, disagreements, in_cpython, unsafe_accesses
from random_programs import program

COUNT = 200


@pytest.mark.parametrize("first", range(0, COUNT, BATCH))
def test_all_forms_agree_with_cpython(first):
    """The batches take turns with the targets, because a tuned build costs the most."""
    tuned = "gpu" if first // BATCH % 2 else "tuned"
    found, counts = disagreements(range(first, first + BATCH), ["plain", tuned, "python"])
    assert not found, "\n\n".join(found)
    assert counts[tuned] == BATCH


def test_the_kernels_meet_every_kind_of_fault():
    faults = {kind for seed in range(COUNT) for kind, _ in in_cpython(seed, program(seed))[1]}
    assert faults == {IndexError, ZeroDivisionError, AssertionError}


@pytest.mark.parametrize(("form", "first"), [("tuned", 0), ("gpu", BATCH)])
def test_extreme_values_never_defeat_a_check(form, first):
    found, counts = unsafe_accesses(range(first, first + BATCH), [form])
    assert not found, "\n\n".join(found)
    assert 0 < counts["faulting"] < counts[form] == BATCH


@pytest.mark.parametrize(("tuned", "first"), [("tuned", 0), ("gpu", BATCH)])
def test_array_programs_agree_with_cpython(tuned, first):
    found, counts = array_disagreements(range(first, first + BATCH), ["plain", tuned, "python"])
    assert not found, "\n\n".join(found)
    assert counts["refused"] <= 1


def test_the_kernel_that_can_crash_nvidias_compiler():
    """It has several checks in a `while`, which ends when one of them fails."""
    found, counts = disagreements(range(7286, 7287), ["tuned"])
    assert not found, "\n\n".join(found)
    assert counts["tuned"] == 1
