"""Whether two views may share memory, as the runtime decides it."""

import itertools

import numpy as np
import pytest

import clary
from clary import _core


@pytest.mark.parametrize("selector", [None, "python"])
def test_views_overlap_where_their_spans_do(selector):
    host = np.zeros((4, 6), np.int16)
    array = clary.asarray(host, device=clary.Device(selector))
    indices = [np.s_[:], np.s_[:2], np.s_[2:], np.s_[::-1, 1], np.s_[1, ::-2], np.s_[1, :1], np.s_[1, 3:3]]
    for first, second in itertools.product(indices, repeat=2):
        assert _core.overlap(array[first], array[second]) == np.may_share_memory(host[first], host[second])
    assert not _core.overlap(array, array.copy())
    with pytest.raises(TypeError, match="array or a buffer"):
        _core.overlap(array, host)


def test_blocks_of_columns_that_interleave_or_meet():
    """The pending sum must keep the old elements, however the two blocks lie."""
    rng, simulator = np.random.default_rng(0), clary.Device("python")
    for _ in range(60):
        host = np.arange(36).reshape(3, 12)
        results = []
        starts, steps = rng.integers(0, 8, 2), rng.choice([1, 2, -1], 2)
        for a in host.copy(), clary.asarray(host, device=simulator):
            target, source = (
                a[:, start:][:, ::step][:, :3] for start, step in zip(starts, steps, strict=True)
            )
            pending = source + 100
            target[...] = 2 * source[::-1]
            results.append((a.tolist(), pending.tolist()))
        assert results[0] == results[1]
