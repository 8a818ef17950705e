"""The distributions of numbers. Each result is an expression, so it fuses with what uses it."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms.operands import into_out
from clary._array import shape_of
from clary._base.layout import Sizes
from clary._expressions.nodes import positions
from clary._expressions.steps import DType, Function
from clary.numpy._conversion import asarray, chosen_device, narrowed
from clary.numpy._elementwise import where
from clary.numpy._ndarray import ndarray, scalar_if_no_axes
from clary.numpy.random import _samplers

_LARGEST_MEAN = 2.0**62  # Of a count that must fit in int64.


@functools.cache
def _function(sampler: Callable[..., Any], parameters: tuple[DType, ...], result: DType) -> Function:
    dtypes = [*parameters, np.dtype(np.uint64), np.dtype(np.int64), result]
    is_exact = sampler in (_samplers.fraction, _samplers.up_to)
    return Function(sampler, lambda _: dtypes, is_inexact=not is_exact)


def require(holds: Any, message: str) -> None:
    """It waits for the device only if a parameter is an array."""
    if not (holds.all() if isinstance(holds, ndarray) else holds):
        raise ValueError(message)


class Distributions:
    """A seed gives a sequence of keys. Each array takes one, and its elements' positions are the counters."""

    def __init__(self, seed: Any = None, *, device: Any = None) -> None:
        self._keys = seed if isinstance(seed, np.random.BitGenerator) else np.random.Philox(seed)
        self._device = device and chosen_device(device)

    def _sample(self, sampler: Callable[..., Any], shape: Sizes, dtype: Any, *parameters: Any) -> Any:
        """The parameters are arrays, or scalars of NumPy's."""
        counters = positions(ndarray, chosen_device(self._device), math.prod(shape)).reshape(shape)
        function = _function(sampler, tuple(each.dtype for each in parameters), np.dtype(dtype))
        result = _core.record(function, (*parameters, np.uint64(self._keys.random_raw()), counters))
        if result is None:
            raise TypeError(f"{counters.device.name} cannot make random numbers of type {np.dtype(dtype)}")
        return scalar_if_no_axes(result)

    def _real(self, dtype: Any = None) -> DType:
        if dtype is not None and np.dtype(dtype).char not in "fd":
            raise TypeError(f"random floats are float32 or float64, not {np.dtype(dtype)}")
        return narrowed(float, chosen_device(self._device)) if dtype is None else np.dtype(dtype)

    def _parameters(self, size: Any, *values: Any, dtype: Any = None) -> tuple[Any, ...]:
        """The result's shape, and then the values, as arrays or as scalars of NumPy's."""
        dtype = self._real() if dtype is None else np.dtype(dtype)
        operands = [
            dtype.type(x)
            if isinstance(x, int | float | np.generic)
            else asarray(x, dtype, device=self._device)
            for x in values
        ]
        common = np.broadcast_shapes(*(each.shape for each in operands))
        shape = common if size is None else shape_of(size)
        if np.broadcast_shapes(common, shape) != shape:
            raise ValueError(f"parameters of shape {common} do not suit the size {shape}")
        return shape, *operands

    def _standard(self, sampler: Callable[..., Any], size: Any, dtype: Any, out: Any) -> Any:
        real = self._real(out.dtype if dtype is None and out is not None else dtype)
        shape = shape_of(size) if size is not None else () if out is None else out.shape
        return into_out(self._sample(sampler, shape, real, real.type(0)), out)

    def _open(self, shape: Sizes) -> Any:
        """Between 0 and 1, with neither."""
        return np.maximum(self.random(shape), float(np.finfo(self._real()).epsneg) / 2)

    def random(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        return self._standard(_samplers.fraction, size, dtype, out)

    def standard_normal(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        return self._standard(_samplers.gaussian, size, dtype, out)

    def standard_exponential(
        self, size: Any = None, dtype: Any = None, method: Any = None, out: Any = None
    ) -> Any:
        return into_out(0 - np.log1p(-self.random(size, dtype, out)), out)

    def standard_gamma(self, shape: Any, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        size, shape = self._parameters(size if out is None else out.shape, shape, dtype=self._real(dtype))
        require(~(shape < 0), "the shape cannot be negative")
        return into_out(self._sample(_samplers.gamma, size, shape.dtype, shape), out)

    def standard_cauchy(self, size: Any = None) -> Any:
        return np.tan(math.pi * (self.random(size) - 0.5))

    def standard_t(self, df: Any, size: Any = None) -> Any:
        size, df = self._parameters(size, df)
        return self.standard_normal(size) / np.sqrt(self.chisquare(df, size) / df)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        size, low, high = self._parameters(size, low, high)
        return low + (high - low) * self.random(size)

    def _located(self, loc: Any, scale: Any, size: Any, standard: Callable[[Sizes], Any]) -> Any:
        size, loc, scale = self._parameters(size, loc, scale)
        require(~(scale < 0), "the scale cannot be negative")
        return loc + scale * standard(size)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._located(loc, scale, size, self.standard_normal)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return np.exp(self.normal(mean, sigma, size))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self._located(0, scale, size, self.standard_exponential)

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self._located(0, scale, size, lambda shape: np.sqrt(2 * self.standard_exponential(shape)))

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._located(loc, scale, size, lambda shape: -np.log(-np.log(self._open(shape))))

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._located(loc, scale, size, lambda shape: np.log((u := self._open(shape)) / (1 - u)))

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._located(loc, scale, size, lambda shape: np.log(self._open(shape) / self._open(shape)))

    def weibull(self, a: Any, size: Any = None) -> Any:
        size, a = self._parameters(size, a)
        require(a > 0, "a must be positive")
        return self.standard_exponential(size) ** (1 / a)

    def pareto(self, a: Any, size: Any = None) -> Any:
        size, a = self._parameters(size, a)
        require(a > 0, "a must be positive")
        return np.expm1(self.standard_exponential(size) / a)

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
        size, left, mode, right = self._parameters(size, left, mode, right)
        require((left <= mode) & (mode <= right) & (left < right), "the mode must lie from left to right")
        u, base = self.random(size), right - left
        rising, falling = np.sqrt(u * base * (mode - left)), np.sqrt((1 - u) * base * (right - mode))
        return scalar_if_no_axes(where(u * base <= mode - left, left + rising, right - falling))

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        size, shape, scale = self._parameters(size, shape, scale)
        return self._located(0, scale, size, functools.partial(self.standard_gamma, shape))

    def chisquare(self, df: Any, size: Any = None) -> Any:
        size, df = self._parameters(size, df)
        require(df > 0, "the degrees of freedom must be positive")
        return 2 * self.standard_gamma(df / 2, size)

    def f(self, dfnum: Any, dfden: Any, size: Any = None) -> Any:
        size, dfnum, dfden = self._parameters(size, dfnum, dfden)
        return self.chisquare(dfnum, size) * dfden / (self.chisquare(dfden, size) * dfnum)

    def _log_gamma(self, shape: Any, size: Sizes) -> Any:
        """The logarithm of a gamma variate, which for a small shape would itself round to zero."""
        require(shape > 0, "the parameters must be positive")
        return np.log(self.standard_gamma(shape + 1, size)) - self.standard_exponential(size) / shape

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        size, a, b = self._parameters(size, a, b)
        return 1 / (1 + np.exp(self._log_gamma(b, size) - self._log_gamma(a, size)))

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        size, lam = self._parameters(size, lam)
        require((lam >= 0) & (lam < _LARGEST_MEAN), "lam must lie from 0 to 2**62")
        return self._sample(_samplers.poisson, size, np.int64, lam)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        size, _, p = self._parameters(size, n, p)
        _, n = self._parameters(size, n, dtype=np.int64)
        require((n >= 0) & (p >= 0) & (p <= 1), "n cannot be negative, and p must lie from 0 to 1")
        return self._sample(_samplers.binomial, size, np.int64, p, n)

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        size, n, p = self._parameters(size, n, p)
        require((n > 0) & (p > 0) & (p <= 1), "n must be positive, and p above 0 and at most 1")
        return self.poisson(self.gamma(n, (1 - p) / p, size))

    def geometric(self, p: Any, size: Any = None) -> Any:
        size, p = self._parameters(size, p)
        require((p > 0) & (p <= 1), "p must be above 0 and at most 1")
        with np.errstate(divide="ignore"):
            trials = np.floor(self.standard_exponential(size) / -np.log1p(-p)) + 1
        return scalar_if_no_axes(np.minimum(trials, _LARGEST_MEAN).astype(np.int64))

    def _integers(self, low: Any, high: Any, size: Any, dtype: Any, endpoint: bool) -> Any:
        low, high = (0, low) if high is None else (low, high)
        dtype = np.dtype(dtype)
        if dtype.kind not in "biu":
            raise TypeError(f"random integers cannot be of type {dtype}")
        low, high = (
            x if isinstance(x, ndarray) else asarray(x, device=self._device) if np.ndim(x) else int(x)
            for x in (low, high)
        )
        require(low <= high if endpoint else low < high, "there is no integer from low to high")
        last = high if endpoint else high - 1
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        require((low >= least) & (last <= most), f"low or high is out of bounds for {dtype}")
        ends = (x if isinstance(x, ndarray) else x % (1 << 64) for x in (low, last))
        size, low, last = self._parameters(size, *ends, dtype=np.uint64)
        offsets = self._sample(_samplers.up_to, size, np.uint64, np.subtract(last, low))
        return scalar_if_no_axes((low + offsets).astype(dtype))
