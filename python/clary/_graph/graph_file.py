"""Graphs in TOML."""

import graphlib
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from clary._base.suggest import unknown

VERSION = 1

_MOST_BYTES = 1 << 18
_MOST_DOTS = 100  # In a line. tomllib's time and memory grow with the square of a dotted key's depth.


class Described(NamedTuple):
    kind: str
    inputs: list[str]
    properties: dict[str, object]


def read_graph_file(path: Path) -> dict[str, Described]:
    """The stages by name, each after its inputs."""
    document = _read_document(path)
    version = document.get("version")
    if type(version) is not int:
        raise ValueError(f"the file must begin with `version = {VERSION}`")
    if version != VERSION:
        raise ValueError(f"the file is of version {version}, and this Clary reads version {VERSION}")
    for key in document:
        if key not in ("version", "stages"):
            raise unknown("key", key, ["version", "stages"])
    if not isinstance(document.get("stages"), dict):
        raise ValueError("expected a table for each stage, headed [stages.NAME]")
    stages = {name: _described(name, table) for name, table in document["stages"].items()}
    for stage in stages.values():
        for name in stage.inputs:
            if name not in stages:
                raise unknown("input", name, stages)
    try:
        order = list(
            graphlib.TopologicalSorter({name: s.inputs for name, s in stages.items()}).static_order()
        )
    except graphlib.CycleError as error:
        raise ValueError(f"the stages form a cycle: {' -> '.join(error.args[1])}") from None
    return {name: stages[name] for name in order}


def _read_document(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ValueError(f"a graph file may have up to {_MOST_BYTES >> 10} KiB")
    for number, line in enumerate(data.split(b"\n"), start=1):
        if line.count(b".") > _MOST_DOTS:
            raise ValueError(f"line {number} has more than {_MOST_DOTS} dots; split it")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start} is not UTF-8, which TOML must be saved in") from None
    except RecursionError:
        raise ValueError("its arrays or tables nest too deeply") from None


def _described(name: str, table: Any) -> Described:
    if not isinstance(table, dict) or not isinstance(table.get("type"), str):
        raise ValueError(f'stage {name!r} needs a type, as in `type = "blur"`')
    if "input" in table and "inputs" not in table:
        raise ValueError(f"stage {name!r} has the key 'input'; did you mean 'inputs'?")
    kind, inputs = table.pop("type"), table.pop("inputs", [])
    inputs = [inputs] if isinstance(inputs, str) else inputs
    if not isinstance(inputs, list) or not all(isinstance(source, str) for source in inputs):
        raise ValueError(f"the inputs of stage {name!r} must be a list of stages' names")
    properties: dict[str, object] = {}
    for key, value in table.items():
        dotted = value.items() if isinstance(value, dict) else None
        properties |= {key: value} if dotted is None else {f"{key}.{inner}": item for inner, item in dotted}
    return Described(kind, inputs, properties)
