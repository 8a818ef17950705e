"""Algorithms over arrays: elementwise functions, reductions, scans and sorts.

They are written in the kernel language, so they run on any backend. `folds` and `radix` are kernel code, and
the other modules launch it.
"""

from clary._algorithms.maps import elementwise
from clary._algorithms.reductions import all, any, argmax, argmin, dot, max, mean, min, reduce, sum
from clary._algorithms.scans import cumsum, scan
from clary._algorithms.sorts import argsort, sort

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "cumsum",
    "dot",
    "elementwise",
    "max",
    "mean",
    "min",
    "reduce",
    "scan",
    "sort",
    "sum",
]
