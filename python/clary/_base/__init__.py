"""Small things that every other part may use.

They are the exceptions, the arithmetic of shapes and strides, and what the commands need of a terminal.
Nothing here knows about kernels or devices.
"""

import os

FilePath = str | os.PathLike[str]
