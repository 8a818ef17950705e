"""Fourier transforms, with NumPy's names and scaling. They need the extra `fft`."""

from clary.numpy.fft._transforms import *
