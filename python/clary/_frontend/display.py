"""Source text as notebooks show it."""

import textwrap
from types import FunctionType
from typing import Any

from clary._source import source_of


class CSource(str):
    """OpenCL C, which IPython shows as code."""

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def _repr_html_(self) -> str:
        return highlighted(self, "c")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def function_text(function: FunctionType) -> str:
    return textwrap.dedent("\n".join(source_of(function).lines))


def highlighted(text: str, language: str) -> str:
    """HTML with its own colours. Pygments comes with IPython."""
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    return highlight(
        text, get_lexer_by_name(language), HtmlFormatter(noclasses=True, prestyles="color: black")
    )
