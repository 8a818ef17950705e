"""Messages about names that do not exist."""

from collections.abc import Iterable


def unknown(what: str, name: str, known: Iterable[str]) -> ValueError:
    """`what` is a phrase such as "stage" or "property"."""
    from difflib import get_close_matches

    names = list(known)
    close = get_close_matches(name.lower(), names, n=1)
    guess = f"; did you mean {close[0]!r}?" if close else "."
    choices = f"The choices are: {', '.join(names)}" if names else "There are none"
    return ValueError(f"unknown {what} {name!r}{guess} {choices}")
