"""Times a value and its gradient, against the forward run and against Warp, JAX and PyTorch."""

import argparse
import importlib.util
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import clary
import clary.numpy as cnp
from harness import Work, duration, forget_tuning, median_seconds, show, table
from suite import gradient_problems as problems
from suite.gradient_problems import Problem


class Entrant(NamedTuple):
    gradient: Callable[[], Any]  # For the first input.
    wait: Callable[[], object]
    to_numpy: Callable[[Any], Any]
    device: str


def in_clary(name: str, problem: Problem) -> tuple[Entrant, Work]:
    loss = {"wave": problems.clary_wave, "forces": problems.clary_forces}.get(
        name, problems.network(cnp.tanh)
    )
    inputs, data = ([*map(cnp.asarray, arrays)] for arrays in (problem.inputs, problem.data))
    both, device = clary.value_and_grad(loss), clary.default_device()

    def forward() -> None:
        """The solver's launches are not fused over time. The network's expressions stay fused."""
        os.environ["CLARY_FUSE"] = "0" if name == "wave" else "1"
        float(loss(inputs, *data, problem.steps))
        del os.environ["CLARY_FUSE"]

    def gradient() -> Any:
        value, found = both(inputs, *data, problem.steps)
        float(value)
        return found[0]

    return Entrant(gradient, device.finish, np.asarray, device.name), Work(forward)


def in_jax(name: str, problem: Problem) -> Entrant:
    import jax

    jax.config.update("jax_default_matmul_precision", "float32")
    device = jax.devices(clary.default_device().kind)[0]
    loss = {"wave": problems.jax_wave, "forces": problems.broadcast_forces}.get(
        name, problems.network(jax.numpy.tanh)
    )
    both = jax.jit(jax.value_and_grad(lambda *arrays: loss(*arrays, problem.steps)))
    inputs, data = jax.device_put((problem.inputs, problem.data), device)
    return Entrant(
        lambda: jax.block_until_ready(both(inputs, *data))[1][0], lambda: None, np.asarray, device.device_kind
    )


def in_torch(name: str, problem: Problem) -> Entrant:
    import torch

    device = "cuda" if clary.default_device().kind == "gpu" else "cpu"
    loss = {"wave": problems.torch_wave, "forces": problems.broadcast_forces}.get(
        name, problems.network(torch.tanh)
    )
    inputs = [torch.tensor(array, device=device, requires_grad=True) for array in problem.inputs]
    data = [torch.tensor(array, device=device) for array in problem.data]

    def gradient() -> Any:
        value = loss(inputs, *data, problem.steps)
        found = torch.autograd.grad(value, inputs)[0]
        value.item()
        return found

    title = torch.cuda.get_device_name() if device == "cuda" else device
    return Entrant(gradient, lambda: None, lambda array: array.cpu().numpy(), title)


def in_warp(name: str, problem: Problem) -> Entrant | None:
    import warp

    from suite.gradients_in_warp import gradient_of

    if name == "network":
        return None
    warp.set_device("cuda" if clary.default_device().kind == "gpu" else "cpu")
    return Entrant(gradient_of(name, problem), warp.synchronize, warp.array.numpy, warp.get_device().name)


PEERS = {"warp": in_warp, "jax": in_jax, "torch": in_torch}


def race(name: str, problem: Problem, peers: list[str], rounds: int, devices: dict[str, str]) -> list[str]:
    own, forward = in_clary(name, problem)
    entrants = {peer: entrant for peer in peers if (entrant := PEERS[peer](name, problem))}
    found = own.to_numpy(own.gradient())
    for peer, entrant in entrants.items():
        devices[peer] = entrant.device
        expected = entrant.to_numpy(entrant.gradient())
        if not np.linalg.norm(found - expected) < 2e-3 * np.linalg.norm(expected):
            raise SystemExit(f"The gradient of {name} differs from {peer}'s")
    works = {key: Work(each.gradient, each.wait) for key, each in {"Clary": own, **entrants}.items()}
    seconds = median_seconds({"forward": forward, **works}, rounds, warm_ups=0)
    ratios = [f"{seconds[peer] / seconds['Clary']:.2f}x" if peer in seconds else "" for peer in peers]
    return [
        *map(duration, (seconds["forward"], seconds["Clary"])),
        f"{seconds['Clary'] / seconds['forward']:.2f}",
        *ratios,
    ]


def long_run(side: int, steps: int) -> None:
    """Only a process that has done nothing else shows the most memory that this takes."""
    own, forward = in_clary("wave", problems.wave_problem(side, steps))
    in_clary("wave", problems.wave_problem(side, 3))[0].gradient()  # The builds.
    queue, seconds = clary.default_device().queue, []
    for start in (forward.start, own.gradient, own.gradient):
        began = time.perf_counter()
        start()
        own.wait()
        seconds.append(time.perf_counter() - began)
    rows = [
        ["Forward", duration(seconds[0]), ""],
        *(
            [title, duration(t), f"{t / seconds[0]:.2f}"]
            for title, t in zip(("Gradient", "Again"), seconds[1:], strict=True)
        ),
        ["Most memory", f"{queue.most_memory_used() / 1e9:.2f} GB", ""],
    ]
    show(f"{steps} steps of a wave on {side}²", table(rows))


def main() -> None:
    forget_tuning()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    on_gpu = clary.default_device().kind == "gpu"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=1024, help="of the wave's grid")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--bodies", type=int, default=16384 if on_gpu else 4096)
    parser.add_argument("--batch", type=int, default=65536 if on_gpu else 4096)
    parser.add_argument("--width", type=int, default=128, help="of the network's three layers")
    parser.add_argument("--rows", nargs="+", choices=["wave", "forces", "network"])
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS, default=[*filter(importlib.util.find_spec, PEERS)]
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--long", action="store_true", help="time the wave alone, and show its memory")
    options = parser.parse_args()
    if options.long:
        return long_run(options.side, options.steps)
    cases = {
        "wave": (
            f"{options.steps} steps on {options.side}²",
            problems.wave_problem(options.side, options.steps),
        ),
        "forces": (f"{options.bodies} bodies", problems.forces_problem(options.bodies)),
        "network": (
            f"{options.batch} x {options.width}",
            problems.network_problem(options.batch, options.width),
        ),
    }
    rows, devices = [["loss", "size", "forward", "with gradient", "ratio", *options.peers]], dict[str, str]()
    for name in options.rows or cases:
        size, problem = cases[name]
        rows.append([name, size, *race(name, problem, options.peers, options.rounds, devices)])
    show(
        "Gradients",
        "\n".join([table(rows, 2), *(f"{peer} ran on {device}" for peer, device in devices.items())]),
    )


if __name__ == "__main__":
    main()
