"""Data files: raw bytes, .npy, tables and images.

A file's format goes by its extension. `reading` and `writing` move it a frame at a time, to and from NumPy
arrays, so nothing here needs a device.
"""

import enum
import warnings
from pathlib import Path


class Format(enum.Enum):
    RAW = (".bin", ".raw")
    NPY = (".npy",)
    TABLE = (".csv", ".tsv", ".txt", ".dat")
    TIFF = (".tif", ".tiff")
    PNG = (".png",)


EXTENSIONS = {extension: kind for kind in Format for extension in kind.value}


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in EXTENSIONS:
        raise ValueError(f"{path}: the extension gives the format, and is one of {', '.join(EXTENSIONS)}")
    return EXTENSIONS[path.suffix.lower()]


def warn_about(path: Path, doubt: str) -> None:
    warnings.warn(f"{path}: {doubt}", UserWarning, stacklevel=2)
