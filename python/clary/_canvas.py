"""A picture of a two-dimensional result."""

from typing import Any, Self

import numpy as np

from clary._base import FilePath


class Canvas:
    """`Canvas(title="u").imshow(u).save("plot.png")`. It needs matplotlib, and no display."""

    def __init__(self, title: str = "", xlab: str = "", ylab: str = "") -> None:
        try:
            from matplotlib.figure import Figure
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                "Canvas needs matplotlib: pip install matplotlib", name=error.name
            ) from error
        self._figure = Figure(layout="constrained")
        self._axes = self._figure.add_subplot(title=title, xlabel=xlab, ylabel=ylab)

    def imshow(self, data: Any, **style: Any) -> Self:
        """Draw an array with a colour bar. The keywords are those of matplotlib's `imshow`."""
        values = np.asanyarray(data)  # Masked elements are left blank.
        image = self._axes.imshow(values, **style)
        if values.ndim == 2:
            self._figure.colorbar(image)
        return self

    def save(self, filename: FilePath = "plot.png") -> Self:
        self._figure.savefig(filename)
        return self
