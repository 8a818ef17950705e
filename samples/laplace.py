"""The potential of random point charges, by Jacobi sweeps over a square grid. Writes plot.png."""

import numpy as np

from clary import Canvas, Device, get_global_id, get_global_size
from clary.cl import new_int

n = 300
sweeps = 3000

device = Device()


@device.define("kernel", w="global:ptr_float", u="global:const:ptr_float", q="global:const:ptr_float")
def solve(w, u, q):
    x = new_int(get_global_id(0))
    y = new_int(get_global_id(1))
    n = new_int(get_global_size(0))
    site = new_int(x * n + y)
    if y != 0 and y != n - 1 and x != 0 and x != n - 1:
        up = new_int(site - n)
        down = new_int(site + n)
        left = new_int(site - 1)
        right = new_int(site + 1)
        w[site] = 1.0 / 4 * (u[up] + u[down] + u[left] + u[right] - q[site])


def point_charges(count, seed=0):
    generator = np.random.default_rng(seed)
    charges = np.zeros((n, n), np.float32)
    rows, columns = generator.integers(1, n - 1, size=(2, count))
    charges[rows, columns] = generator.choice([-1, 1], count)
    return charges


def potential(charges):
    program = device.compile(device.define.code)
    q = device.buffer(source=charges, mode=device.flags.READ_ONLY)
    u = device.buffer(size=charges.nbytes)
    w = device.buffer(size=charges.nbytes)
    for _ in range(sweeps):
        program.solve(device.queue, [n, n], None, w, u, q)
        u, w = w, u
    return device.retrieve(u, shape=(n, n))


if __name__ == "__main__":
    Canvas(title="Potential of point charges").imshow(potential(point_charges(n))).save("plot.png")
    print(f"{sweeps} sweeps on {device.name}: wrote plot.png")
