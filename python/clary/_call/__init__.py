"""Calling a kernel that the user names by its file, as `clary run` and the `opencl` stage do."""
