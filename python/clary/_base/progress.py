"""A bar on the terminal, for work that turns out to be long."""

import contextlib
import sys
from collections.abc import Callable, Iterator

_PATIENCE_SECONDS = 0.5


@contextlib.contextmanager
def progress(total: int, unit: str, wanted: bool = True) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each amount of work done."""
    if not wanted or total < 2 or not sys.stderr.isatty():
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, delay=_PATIENCE_SECONDS, leave=False) as bar:
        yield bar.update
