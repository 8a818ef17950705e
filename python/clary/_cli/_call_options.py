"""The options that `run` and `tune` share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from clary._call.request import OptionNames
from clary._call.values import parse_dtype, parse_sizes
from clary._cli._scripts import add_definitions_option

T = TypeVar("T")

OPTION_NAMES = OptionNames(
    array="--input {0}=PATH or --output {0}=PATH",
    number="--set {0}=VALUE",
    shape="--shape {0}=N,M",
    dtype="--dtype {0}=TYPE",
    output="name the file, as in --output {0}=PATH",
    grid="--grid",
)


def add_call_options(parser: argparse.ArgumentParser) -> None:
    def repeated(*flags: str, parse: Callable[[str], object], metavar: str, help: str) -> None:
        parser.add_argument(
            *flags, type=_reported(parse), action="extend", nargs="+", default=[], metavar=metavar, help=help
        )

    parser.add_argument("file", type=Path, metavar="FILE", help="a .py file, a .cl file or a bundle")
    parser.add_argument("-k", "--kernel", help="needed if the file has several")
    repeated("-i", "--input", parse=_named(Path), metavar="[NAME=]PATH", help="data for an array")
    repeated("-o", "--output", parse=_named(Path), metavar="[NAME=]PATH", help="where to save an array")
    repeated("--set", parse=_setting, metavar="NAME=VALUE", help="a number, or a vector such as 1,2,3,4")
    repeated(
        "--shape",
        parse=_named(parse_sizes),
        metavar="[NAME=]N,M",
        help="of one array, or of the outputs (default: the first input's)",
    )
    repeated(
        "--dtype",
        parse=_named(parse_dtype),
        metavar="[NAME=]TYPE",
        help="of one array, or of the outputs and raw inputs, where the kernel leaves it open",
    )
    parser.add_argument(
        "--grid", type=_reported(parse_sizes), metavar="N,M", help="default: the first output's shape"
    )
    parser.add_argument("--local-size", type=_reported(parse_sizes), metavar="N,M", help="the work-group")
    parser.add_argument(
        "-n", "--iterations", type=_reported(_count), default=1, metavar="N", help="launch N times"
    )
    repeated("--swap", parse=_pair, metavar="A,B", help="exchange two arrays between launches")
    add_definitions_option(parser)
    parser.add_argument(
        "--plot", nargs="?", const="viridis", metavar="COLOUR_MAP", help="save PNG outputs as plots"
    )
    parser.add_argument("--time", action="store_true", help="report where the time went")
    parser.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="the tables' decimal mark, . or ,"
    )
    parser.add_argument("--header-rows", type=_reported(_count), metavar="N", help="lines to skip in tables")
    parser.add_argument("--device", help="gpu, cpu, an index or part of a name (default: CLARY_DEVICE)")


def _reported(parse: Callable[[str], T]) -> Callable[[str], T]:
    """argparse would replace a ValueError's message with its own."""

    def parse_or_report(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_or_report


def _named(parse: Callable[[str], T]) -> Callable[[str], tuple[str | None, T]]:
    def parse_named(text: str) -> tuple[str | None, T]:
        name, equals, rest = text.partition("=")
        return (name, parse(rest)) if equals and name.isidentifier() else (None, parse(text))

    return parse_named


def _setting(text: str) -> tuple[str, str]:
    name, value = _named(str)(text)
    if name is None:
        raise ValueError(f"expected NAME=VALUE, got {text!r}")
    return name, value


def _pair(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(","))
    if len(names) != 2 or not all(names):
        raise ValueError(f"expected two parameters, as in new,old, got {text!r}")
    return names


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"expected a whole number, got {text!r}")
    return int(text)
