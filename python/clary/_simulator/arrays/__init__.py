"""Whole arrays. NumPy works out shapes and indices, and the simulator's own numbers are the elements."""
