"""A backend that runs kernels in CPython, for debugging.

The transpiler types a kernel as it would for a device, and leaves `notes` of what it decided. `rewriting`
makes the user's own code work in those types, and `grid` runs it one work-item at a time.
"""

from clary._simulator.backend import SIMULATOR

__all__ = ["SIMULATOR"]
