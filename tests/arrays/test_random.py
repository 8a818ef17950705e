import numpy as np
import pytest

import clary
from clary import random

# Random123's known answers for Philox4x32-10: counter, key, result.
VECTORS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]
COUNT = 100_000
SEED = 2**40 + 1


def test_the_published_vectors():
    @clary.kernel
    def generate(out, counters, keys):
        i = get_global_id(0)
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = random.philox(counters[i], keys[i])

    counters, keys, expected = (np.array(column, np.uint32) for column in zip(*VECTORS, strict=True))
    out = np.zeros_like(expected)
    generate[3](out, counters, keys)
    assert out.tolist() == expected.tolist()
    assert [list(random.philox(counter, key)) for counter, key, _ in VECTORS] == expected.tolist()


def uniforms(seed, i):
    return random.uniform(seed, i, 1), random.uniform64(seed, i, 2), *random.uniform4(seed, i)


def normals(seed, i):
    return random.normal(seed, i, 1), random.normal64(seed, i, 2), *random.normal4(seed, i)


@clary.kernel
def draw(out, numbers, seed):
    i = get_global_id(0)
    for column, value in enumerate(numbers(seed, i)):
        out[i, column] = value


@pytest.mark.parametrize(
    "numbers, below",
    [(uniforms, {0.001: 0.001, 0.25: 0.25, 0.9: 0.9}), (normals, {-3: 0.00135, 0: 0.5, 1: 0.84134})],
)
def test_distributions(numbers, below):
    out, other = np.empty((2, COUNT, 6))
    draw[COUNT](out, numbers, SEED)
    draw[COUNT](other, numbers, 1)
    for limit, share in below.items():
        assert np.abs((out < limit).mean(0) - share).max() < 4.5 * np.sqrt(share * (1 - share) / COUNT)
    # No column follows another, its own next stream, or a seed that differs only in its high word.
    correlations = np.corrcoef(np.hstack([out, np.roll(out, 1, 0), other]).T) - np.eye(18)
    assert np.abs(correlations).max() < 4.5 / np.sqrt(COUNT)
    np.testing.assert_allclose(out[77], numbers(SEED, 77), atol=1e-5)


def test_the_ends_of_the_range():
    top = np.uint32(0xFFFFFFFF)
    assert random._fraction(top) < 1 and random._fraction64(top, top) < 1
    assert np.isfinite([random._normal_pair(word, word) for word in (np.uint32(0), top)]).all()


def test_numpys_low_and_high_are_refused():
    @clary.kernel
    def misread(out):
        out[0] = random.uniform(0.0, 1.0)

    with pytest.raises(clary.CompileError, match="float"):
        misread[1](np.zeros(1))
