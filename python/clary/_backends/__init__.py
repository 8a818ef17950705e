"""What stands behind a Device: it allocates memory, and builds jobs into programs.

`backend` has the interface, and `opencl` is the real thing. The simulator is another backend.
"""
