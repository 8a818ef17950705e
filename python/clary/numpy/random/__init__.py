"""Random arrays that are made on the device, with NumPy's names.

The generator is Philox, so a seed gives other numbers than in NumPy, but the same ones on every device.
"""

from numpy.random import Philox as Philox
from numpy.random import SeedSequence as SeedSequence

from clary.numpy.random._generator import Generator as Generator
from clary.numpy.random._generator import default_rng as default_rng
from clary.numpy.random._legacy import RandomState as RandomState

_shared = RandomState()

# The legacy functions are the methods of one shared state.
globals().update({name: getattr(_shared, name) for name in dir(_shared) if not name.startswith("_")})
