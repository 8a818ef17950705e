"""The derivatives of one launch. Parameters go by their position in the launch's manifest."""

from typing import Literal

from clary import _core
from clary._backends.backend import Backend
from clary._backends.opencl import OpenCLBackend
from clary._frontend.job import Job, transpiler
from clary._request import Derivative

Positions = tuple[int, ...]
Aliases = tuple[tuple[int, int], ...]  # The pairs that may overlap, of which at least one is written.


def dependence(backend: Backend, job: Job, inputs: Positions, aliases: Aliases) -> _core.Dependence:
    """It builds nothing, and what cannot be differentiated is no error yet."""
    wanted = job.differentiated(Derivative("reverse", inputs, (), aliases))
    return transpiler([wanted]).dependence(_opencl(backend).target)


def derivative(
    backend: Backend,
    job: Job,
    mode: Literal["forward", "reverse"],
    inputs: Positions,
    outputs: Positions,
    aliases: Aliases,
) -> _core.Derivative:
    """What to launch with the kernel's grid and values, and a shadow for each input and output.

    Forward, that does all that the kernel does, and updates the tangents. In reverse, it turns the adjoints
    of the state after the launch into those of the state before.
    """
    return _build(_opencl(backend), job, Derivative(mode, inputs, outputs, aliases))


def _build(backend: OpenCLBackend, job: Job, wanted: Derivative) -> _core.Derivative:
    (built,) = backend.build([job.differentiated(wanted)])
    launchers = [built.program.launcher(kernel.name) for kernel in built.program.kernels]
    fallback = wanted._replace(gathers=wanted.gathers - 1)
    return _core.Derivative(launchers, built.reverse_plan, lambda: _build(backend, job, fallback))


def _opencl(backend: Backend) -> OpenCLBackend:
    if not isinstance(backend, OpenCLBackend):
        raise NotImplementedError("the simulator takes no gradients")
    if backend.hardware.holds_one_program:
        raise NotImplementedError(
            f"{backend.hardware.name} holds one program at a time, and takes no gradients"
        )
    return backend
