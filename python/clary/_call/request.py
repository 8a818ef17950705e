"""What a user asks of one call: the data, the numbers and the sizes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from clary._call.grid import Layout, Shape
from clary._call.kernel_file import Formal


class Input(Protocol):
    @property
    def name(self) -> str | None: ...

    def layout(self, formal: Formal) -> Layout:
        """What it would be as this parameter."""


class OptionNames(NamedTuple):
    """How the user gives each thing. All but the last take a parameter's name."""

    array: str
    number: str
    shape: str
    dtype: str
    output: str
    grid: str


class CallRequest(NamedTuple):
    """What the user gave. Among the shapes and the dtypes, the key None is for all outputs."""

    inputs: Sequence[Input]
    outputs: Sequence[str | None]
    numbers: Mapping[str, object]
    shapes: Mapping[str | None, Shape]
    dtypes: Mapping[str | None, np.dtype[Any]]
    grid: Shape | None
    option_names: OptionNames
    swaps: Sequence[tuple[str, str]] = ()
    group: Shape | None = None
