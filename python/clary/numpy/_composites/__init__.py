"""NumPy's functions that are built on the rest of the namespace, one family to a module."""
