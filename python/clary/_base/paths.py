"""The type of a file's name in the public interface."""

import os

FilePath = str | os.PathLike[str]
