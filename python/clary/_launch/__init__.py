"""The parts of a launch that need Python.

A repeated launch on device arrays stays in C++ (python/bindings/dispatch.cpp). It comes here to build for
new types, to copy NumPy arrays, to take another library's object, to warn of a grid, and to tune.
"""
