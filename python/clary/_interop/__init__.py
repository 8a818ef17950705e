"""Clary's arrays and devices in the hands of NumPy and PyOpenCL.

`numpy_dispatch` decides whether a NumPy function runs on the device, makes a view there, or runs on copies on
the host. Each way gives NumPy's values, shares memory where NumPy does, and loses no write. Nothing here is
imported until it is needed.
"""
