"""Laplace's equation across MPI ranks, with one device for each. Needs the extra `clary[mpi]`.

    mpiexec -n 3 python samples/mpi_laplace.py --output potential.npy

Each rank keeps a band of rows on its device. Only the rows at the edges of the bands travel between sweeps.
"""

import argparse

import numpy as np
from mpi4py import MPI

import clary
from clary import get_global_id


@clary.kernel
def relax(new, old):
    x, y = get_global_id(0), get_global_id(1)
    if 0 < x < old.shape[0] - 1 and 0 < y < old.shape[1] - 1:
        new[x, y] = (old[x - 1, y] + old[x + 1, y] + old[x, y - 1] + old[x, y + 1]) / 4


def device_of_rank(world):
    """The ranks on one machine take turns among its devices of the default kind."""
    kind = clary.default_device().kind
    devices = [device for device in clary.devices() if device.kind == kind]
    return devices[world.Split_type(MPI.COMM_TYPE_SHARED).rank % len(devices)]


def starting_band(rows, size):
    """Those rows of a square whose top edge is held at 1, and whose left edge falls from 1 to 0."""
    band = np.zeros((len(rows), size), np.float32)
    band[:, 0] = 1 - rows / (size - 1)
    band[rows == 0] = 1
    return band


def exchange_halos(world, band):
    above = world.rank - 1 if world.rank > 0 else MPI.PROC_NULL
    below = world.rank + 1 if world.rank < world.size - 1 else MPI.PROC_NULL
    received = np.empty(band.shape[1], band.dtype)
    for edge, receiver, halo, sender in (1, above, -1, below), (-2, below, 0, above):
        world.Sendrecv(band[edge].numpy(), receiver, recvbuf=received, source=sender)
        if sender != MPI.PROC_NULL:
            band[halo] = received


def solve(world, size, sweeps):
    """The whole square on rank 0, and None on the others."""
    own = np.array_split(np.arange(1, size - 1), world.size)[world.rank]
    old = clary.asarray(starting_band(np.arange(own[0] - 1, own[-1] + 2), size), device=device_of_rank(world))
    new = old.copy()
    for _ in range(sweeps):
        relax[old.shape](new, old)
        exchange_halos(world, new)
        old, new = new, old
    bands = world.gather(old[1:-1].numpy())
    if world.rank > 0:
        return None
    top, bottom = starting_band(np.array([0, size - 1]), size)
    return np.vstack([top, *bands, bottom])


def main():
    parser = argparse.ArgumentParser(description="Laplace's equation across MPI ranks")
    parser.add_argument("--size", type=int, default=300, help="the points along each side")
    parser.add_argument("--sweeps", type=int, default=1000)
    parser.add_argument("--output", default="potential.npy")
    options, world = parser.parse_args(), MPI.COMM_WORLD
    if options.size - 2 < world.size:
        parser.error(f"{world.size} ranks need a size of at least {world.size + 2}")
    potential = solve(world, options.size, options.sweeps)
    if potential is not None:
        np.save(options.output, potential)
        print(f"{options.sweeps} sweeps on {world.size} ranks: wrote {options.output}")


if __name__ == "__main__":
    main()
