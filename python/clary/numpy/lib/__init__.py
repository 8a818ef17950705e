"""What scripts take from `numpy.lib`."""

from clary.numpy.lib import stride_tricks as stride_tricks
