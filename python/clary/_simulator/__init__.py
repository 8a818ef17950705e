"""Runs kernels in CPython: the user's own functions, with the type checker's conversions put in."""

from clary._simulator.backend import SIMULATOR

__all__ = ["SIMULATOR"]
