"""Views whose elements overlap."""

from clary.numpy._shapes import sliding_window_view

__all__ = ["sliding_window_view"]
