"""Random vectors, choices and orders, and the generator that has them all."""

import math
import operator
from typing import Any, Self

import numpy as np

from clary._array import Array, shape_of
from clary._base.layout import axis_position
from clary.numpy._conversion import asarray
from clary.numpy._creation import empty
from clary.numpy._elementwise import where
from clary.numpy._indexing import take, take_along_axis
from clary.numpy._ndarray import ndarray, scalar_if_no_axes
from clary.numpy._ordering import argsort, searchsorted, sort
from clary.numpy.linalg import cholesky, eigh
from clary.numpy.random._distributions import Distributions, require


class Sampling(Distributions):
    """What `Generator` and `RandomState` share."""

    def _order(self, shape: Any, axis: int = -1) -> Any:
        return argsort(self._integers(0, 1 << 64, shape, np.uint64, False), axis)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        if not np.iterable(x):
            return self._order(max(operator.index(x), 0))
        x = asarray(x, device=self._device)
        return take(x, self._order(x.shape[axis_position(axis, x.ndim)]), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if isinstance(x, Array | np.ndarray):
            x[...] = self.permutation(x, axis)
        else:
            x[:] = [x[position] for position in self._order(len(x)).tolist()]

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        items = asarray(a, device=self._device) if np.iterable(a) else None
        count = operator.index(a) if items is None else items.shape[axis_position(axis, items.ndim)]
        shape = () if size is None else shape_of(size)
        wanted = math.prod(shape)
        if wanted and (count < 1 or (wanted > count and not replace)):
            raise ValueError(f"cannot choose {wanted} from {count} items")
        chances = None if p is None else self._chances(p, count)
        if not replace:
            picks = self._distinct(count, wanted, chances).reshape(shape)
        elif chances is None:
            picks = self._integers(0, max(count, 1), shape, np.int64, False)
        else:
            ends = chances.cumsum()
            picks = searchsorted(ends / ends[-1], self.random(shape), "right")
        return scalar_if_no_axes(picks if items is None else take(items, picks, axis))

    def _chances(self, p: Any, count: int) -> Any:
        given = asarray(p, device=self._device)
        chances = asarray(given, self._real())
        if chances.shape != (count,):
            raise ValueError(
                f"p must have one number for each of the {count} items, not shape {chances.shape}"
            )
        tolerance = math.sqrt(np.finfo(given.dtype if given.dtype.kind == "f" else chances.dtype).eps)
        require((chances >= 0) & (abs(chances.sum() - 1) <= tolerance), "p must sum to 1, with none negative")
        return chances

    def _distinct(self, count: int, wanted: int, chances: ndarray | None) -> Any:
        if chances is not None:  # The first to ring, of clocks that run at these rates.
            require((chances > 0).sum() >= wanted, f"fewer than {wanted} of p are above zero")
            return argsort(-np.log(self._open((count,))) / chances)[:wanted].copy()
        while wanted * wanted < count:  # So few seldom meet, and there may be too many items to sort.
            picks = self._integers(0, count, wanted, np.int64, False)
            ordered = sort(picks)
            if (ordered[1:] != ordered[:-1]).all():
                return picks
        return self._order(count)[:wanted].copy()

    def multivariate_normal(self, mean: Any, cov: Any, size: Any = None, *, method: str = "cholesky") -> Any:
        """A covariance that is only semidefinite is decomposed on the host."""
        mean, cov = (asarray(x, self._real(), device=self._device) for x in (mean, cov))
        if mean.ndim != 1 or cov.shape != mean.shape * 2:
            raise ValueError(f"a covariance of shape {cov.shape} does not suit a mean of shape {mean.shape}")
        try:
            root = cholesky(cov)
        except np.linalg.LinAlgError:
            values, vectors = eigh(cov)
            least = -math.sqrt(np.finfo(cov.dtype).eps) * abs(values[-1])
            require(values >= least, "the covariance is not positive semidefinite")
            root = vectors * np.sqrt(np.maximum(values, 0))
        return mean + self.standard_normal((*_leading(size), len(mean))) @ root.T

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        alpha = asarray(alpha, self._real(), device=self._device)
        logarithms = self._log_gamma(alpha, (*_leading(size), len(alpha)))
        shares = np.exp(logarithms - logarithms.max(-1, keepdims=True))
        return shares / shares.sum(-1, keepdims=True)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        chances = asarray(pvals, self._real(), device=self._device)
        if not chances.ndim or not chances.shape[-1]:
            raise ValueError("pvals needs at least one outcome along its last axis")
        before = chances.cumsum(-1) - chances
        tolerance = math.sqrt(np.finfo(chances.dtype).eps)
        require((chances >= 0) & (before <= 1 + tolerance), "pvals must sum to 1, with none negative")
        shares = where(chances < 1 - before, chances / (1 - before), 1)
        shape, left, _ = self._parameters(size, n, chances[..., 0], dtype=np.int64)
        counts = empty((*shape, chances.shape[-1]), np.int64, device=chances.device)
        for outcome in range(chances.shape[-1] - 1):
            counts[..., outcome] = self.binomial(left, shares[..., outcome], shape)
            left = left - counts[..., outcome]
        counts[..., -1] = left
        return counts


class Generator(Sampling):
    """NumPy's `Generator`, for arrays on one device."""

    __module__ = "clary.numpy.random"

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        return self._integers(low, high, size, dtype, endpoint)

    def permuted(self, x: Any, *, axis: int | None = None) -> Any:
        x = asarray(x, device=self._device)
        if axis is None:
            return self.permutation(x.reshape(-1)).reshape(x.shape)
        return take_along_axis(x, self._order(x.shape, axis), axis)

    def spawn(self, n_children: int) -> list[Self]:
        return [type(self)(keys, device=self._device) for keys in self._keys.spawn(n_children)]


def default_rng(seed: Any = None, *, device: Any = None) -> Generator:
    """The seed is anything that NumPy's takes. A generator of NumPy's supplies the keys."""
    if isinstance(seed, Generator):
        return seed
    return Generator(seed.bit_generator if isinstance(seed, np.random.Generator) else seed, device=device)


def _leading(size: Any) -> tuple[int, ...]:
    return () if size is None else shape_of(size)
