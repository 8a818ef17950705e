import pytest
from random_kernels import BATCH, disagreements, in_cpython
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
