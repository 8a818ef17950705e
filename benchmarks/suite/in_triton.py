"""The streaming kernels in Triton. Each program takes a block along the last axis."""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from suite import problems
from suite.entrant import Entrant, Launch
from suite.problems import Problem

BLOCKS = (256, 1024)
RATE, VOLATILITY = tl.constexpr(problems.RATE), tl.constexpr(problems.VOLATILITY)


@triton.jit
def saxpy(out, a, x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, a * tl.load(x + i) + tl.load(y + i))


@triton.jit
def stencil2d(out, u, q, n, m, BLOCK: tl.constexpr):
    i, j = tl.program_id(1), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = (i > 0) & (i < n - 1) & (j > 0) & (j < m - 1)
    site = i * m + j
    total = tl.load(u + site - m, inside) + tl.load(u + site + m, inside)
    total = total + tl.load(u + site - 1, inside) + tl.load(u + site + 1, inside)
    tl.store(out + site, (total - tl.load(q + site, inside)) / 4, inside)


@triton.jit
def black_scholes(call, put, price, strike, years, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    s, x, t = tl.load(price + i), tl.load(strike + i), tl.load(years + i)
    spread = tl.sqrt(t) * VOLATILITY
    d1 = (tl.log(s / x) + t * (RATE + 0.5 * VOLATILITY * VOLATILITY)) / spread
    n1 = 0.5 * libdevice.erfc(-d1 * 0.70710678)
    n2 = 0.5 * libdevice.erfc(-(d1 - spread) * 0.70710678)
    discounted = x * tl.exp(-t * RATE)
    tl.store(call + i, s * n1 - discounted * n2)
    tl.store(put + i, discounted * (1 - n2) - s * (1 - n1))


def enter(problem: Problem) -> Entrant | None:
    if problem.name not in ("saxpy", "stencil2d", "black_scholes"):
        return None
    *rows, width = problem.grid

    def launcher(block: int) -> Launch:
        kernel = globals()[problem.name][(width // block, *rows)]
        return lambda *arguments: kernel(*arguments, *problem.grid, BLOCK=block)

    def upload(array: problems.Array) -> Any:
        return torch.from_numpy(array).cuda()

    launches = {f"block {block}": launcher(block) for block in {math.gcd(block, width) for block in BLOCKS}}
    return Entrant(launches, upload, lambda tensor: tensor.cpu().numpy(), torch.cuda.synchronize, float)
