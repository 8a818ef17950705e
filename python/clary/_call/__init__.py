"""Calling a kernel that the user names by its file, as `clary run` and the `opencl` stage do.

`kernel_file` opens the kernel, and `binding` matches the user's data to its parameters. A C signature says
little, so the `c_` modules read the body for what it writes and how it indexes.
"""
