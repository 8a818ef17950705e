"""The plain form, as it is kept beside this file. CLARY_UPDATE_SNAPSHOTS=1 writes it anew."""

import functools
import os
from pathlib import Path

import numpy as np
import pytest
import snapshot_kernels

import clary
from clary._kernel import transpile_together

KERNELS = {name: value for name, value in vars(snapshot_kernels).items() if isinstance(value, clary.Kernel)}


@pytest.mark.parametrize("name", KERNELS)
def test_the_plain_form_is_as_kept(name):
    path, source = Path(__file__).with_name(f"{name}.cl"), KERNELS[name].source()
    if os.environ.get("CLARY_UPDATE_SNAPSHOTS"):
        path.write_text(source)
    assert source == path.read_text()
    assert max(map(len, source.splitlines())) <= 100


def arguments_of(name):
    """A grid of 8 or of 8 x 8 points fits them all."""
    random, made = np.random.default_rng(0), []
    for annotation in KERNELS[name].__wrapped__.__annotations__.values():
        if not hasattr(annotation, "__origin__"):
            made.append(annotation(20))
            continue
        array = np.zeros((8,) * annotation.__origin__._rank, annotation.__args__[0])
        for field in [array[field] for field in array.dtype.names or ()] or [array]:
            field[...] = random.integers(1, 6, field.shape)
        made.append(array)
    return made


@functools.cache
def programs():
    launches = [(kernel, kernel._signature.bind((), {}, partial=True)) for kernel in KERNELS.values()]
    device = clary.Device()
    return device, device.compile(transpile_together(launches).plain_form().source, options="-Werror")


@pytest.mark.parametrize("name", KERNELS)
def test_it_builds_with_warnings_as_errors_and_gives_the_simulators_answer(name):
    device, program = programs()
    arguments, simulator = arguments_of(name), clary.Device("python")
    grid, group = arguments[0].shape, (4,) * arguments[0].ndim
    arrays = [clary.asarray(a, device=simulator) if np.ndim(a) else a for a in arguments]
    KERNELS[name][grid](*arrays, local_size=group)
    buffers = [device.buffer(source=a.tobytes()) if np.ndim(a) else a for a in arguments]
    passed = [part for buffer, a in zip(buffers, arguments, strict=True) for part in (buffer, *np.shape(a))]
    program[name](device.queue, grid, group, *passed)
    for buffer, array in zip(buffers, arrays, strict=True):
        if isinstance(buffer, clary.Buffer):
            found, wanted = device.retrieve(buffer, array.shape, array.dtype), array.numpy()
            for field in wanted.dtype.names or [...]:
                np.testing.assert_allclose(found[field], wanted[field], rtol=1e-3, atol=1e-5)
