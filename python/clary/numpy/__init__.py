"""NumPy's names and the Python array API standard, for arrays that stay on a device.

Each private module holds a family of functions, and lists its public names in `__all__`. NumPy's own
functions, and the methods of `ndarray`, find theirs here by name.
"""

import importlib as _importlib
import typing as _typing

import numpy as _numpy

from clary.numpy import fft as fft
from clary.numpy import lib as lib
from clary.numpy import linalg as linalg
from clary.numpy import random as random
from clary.numpy._composites.bits import *
from clary.numpy._composites.calculus import *
from clary.numpy._composites.closeness import *
from clary.numpy._composites.convolution import *
from clary.numpy._composites.correlations import *
from clary.numpy._composites.einsum import *
from clary.numpy._composites.functional import *
from clary.numpy._composites.grids import *
from clary.numpy._composites.histograms import *
from clary.numpy._composites.nan_reductions import *
from clary.numpy._composites.padding import *
from clary.numpy._composites.polynomials import *
from clary.numpy._composites.products import *
from clary.numpy._composites.quantiles import *
from clary.numpy._conversion import *
from clary.numpy._creation import *
from clary.numpy._dtypes import *
from clary.numpy._dtypes import NUMPYS_OWN as _NUMPYS_OWN
from clary.numpy._elementwise import *
from clary.numpy._elementwise import UFUNCS as _UFUNCS
from clary.numpy._indexing import *
from clary.numpy._joining import *
from clary.numpy._ndarray import ndarray as ndarray
from clary.numpy._ordering import *
from clary.numpy._reductions import *
from clary.numpy._shapes import *
from clary.numpy._subscripts import *
from clary.numpy._ufunc import ufunc as ufunc

__array_api_version__ = "2025.12"

globals().update(_NUMPYS_OWN | _UFUNCS)


def __getattr__(name: str) -> _typing.Any:
    if name in ("dtypes", "testing", "typing"):  # NumPy's own serve, and some are slow to import.
        return _importlib.import_module(f"numpy.{name}")
    message = f"module 'clary.numpy' has no attribute {name!r}"
    if not name.startswith("_") and name in _numpy.__all__:
        message += f". Clary has no {name} for the device; call numpy.{name} on array.numpy()."
    raise AttributeError(message, name=name)
