"""The kernels of array expressions.

`clary._core` records operations, and joins them into programs. It comes here only for what it has not seen:
`steps` gives a function its types, and `kernels` writes a program in the kernel language. `nodes` has the
operations that are no ufuncs.
"""
