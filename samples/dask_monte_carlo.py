"""Prices a European call by Monte Carlo, in batches over a Dask cluster. Needs the extra `clary[dask]`.

The kernel travels to the workers by pickle, and each runs it on its own default device. A path's random
numbers depend only on its number, so the price does not depend on which worker ran it.
"""

import math
from statistics import NormalDist, fmean, stdev

from dask.distributed import Client, LocalCluster

import clary
from clary import float32, get_global_id
from clary.random import normal

SPOT, STRIKE, RATE, VOLATILITY, YEARS = 100.0, 105.0, 0.03, 0.2, 1.0
SEED, BATCHES, PATHS = 2024, 16, 1 << 18


def final_price(shock):
    return SPOT * math.exp((RATE - VOLATILITY**2 / 2) * YEARS + VOLATILITY * math.sqrt(YEARS) * shock)


@clary.kernel
def payoffs(out, first_path):
    i = get_global_id(0)
    out[i] = max(final_price(normal(SEED, first_path + i)) - STRIKE, 0)


def price_of_batch(batch):
    out = clary.empty(PATHS, float32)
    payoffs[PATHS](out, batch * PATHS)
    return math.exp(-RATE * YEARS) * float(out.mean())


def black_scholes():
    spread, below = VOLATILITY * math.sqrt(YEARS), NormalDist().cdf
    d = (math.log(SPOT / STRIKE) + RATE * YEARS) / spread + spread / 2
    return SPOT * below(d) - STRIKE * math.exp(-RATE * YEARS) * below(d - spread)


def main():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        prices = client.gather(client.map(price_of_batch, range(BATCHES)))
    print(f"Monte Carlo:   {fmean(prices):.4f} +- {stdev(prices) / math.sqrt(BATCHES):.4f}")
    print(f"Black-Scholes: {black_scholes():.4f}")


if __name__ == "__main__":
    main()
