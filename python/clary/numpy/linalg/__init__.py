"""Linear algebra, with the names of NumPy and of the array API standard.

Everything runs on the device, except what needs eigenvalues, singular values or QR: see `_decompositions`.
"""

from numpy.linalg import LinAlgError as LinAlgError

from clary.numpy.linalg._decompositions import *
from clary.numpy.linalg._norms import *
from clary.numpy.linalg._products import *
from clary.numpy.linalg._systems import *
