"""Prices of European options, from plain Python helpers that also run on the host."""

import math

import numpy as np

import clary
from clary import get_global_id


def normal_cdf(x):
    return 0.5 * math.erfc(-x / math.sqrt(2))


def black_scholes(spot, strike, years, rate, volatility):
    """The prices of a call and of a put."""
    spread = volatility * math.sqrt(years)
    d1 = (math.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    d2 = d1 - spread
    discounted = strike * math.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d2)
    put = discounted * normal_cdf(-d2) - spot * normal_cdf(-d1)
    return call, put


@clary.kernel
def price(calls, puts, spots, strikes, years, rate, volatility):
    i = get_global_id(0)
    calls[i], puts[i] = black_scholes(spots[i], strikes[i], years[i], rate, volatility)


def prices(spots, strikes, years, rate, volatility):
    """They have the precision of `spots`: float32 or float64."""
    calls, puts = np.empty_like(spots), np.empty_like(spots)
    price[len(spots)](calls, puts, spots, strikes, years, rate, volatility)
    return calls, puts


def random_options(count, seed=0):
    """Spots, strikes and years to expiry."""
    generator = np.random.default_rng(seed)
    return [generator.uniform(*span, count).astype(np.float32) for span in [(50, 150), (50, 150), (0.25, 5)]]


if __name__ == "__main__":
    options = random_options(1_000_000)
    calls, puts = prices(*options, rate=0.03, volatility=0.25)
    call, put = black_scholes(*(column[0] for column in options), rate=0.03, volatility=0.25)
    print(f"{len(calls):,} options. The first: call {calls[0]:.4f}, put {puts[0]:.4f}")
    print(f"The same function in Python:  call {call:.4f}, put {put:.4f}")
