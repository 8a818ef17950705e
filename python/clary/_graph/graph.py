"""The graph, and the loop that streams frames through it."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from clary._base import FilePath
from clary._base.errors import CompileError
from clary._base.progress import progress as progress_bar
from clary._base.suggest import unknown
from clary._base.termination import cleaning_up_on_termination
from clary._device import Device, default_device
from clary._formats.drafts import Drafts
from clary._graph.blur import Blur
from clary._graph.calculate import Calculate
from clary._graph.fourier import FFT, InverseFFT
from clary._graph.opencl import OpenCL
from clary._graph.properties import Properties
from clary._graph.read import Read
from clary._graph.stage import Run, Stage, Step, Stream
from clary._graph.syntax import parse_pipeline
from clary._graph.write import Write

STAGES: dict[str, type[Stage]] = {
    "read": Read,
    "write": Write,
    "opencl": OpenCL,
    "calculate": Calculate,
    "blur": Blur,
    "fft": FFT,
    "ifft": InverseFFT,
}


class _Node(NamedTuple):
    kind: str
    properties: Mapping[str, object]
    inputs: Sequence[str]
    stage: Stage


class Graph:
    """Stages that frames stream through, staying on the device. One stage may feed many.

    `graph.add("write", graph.add("blur", graph.add("read", path="in.tif")), filename="out.tif")`
    """

    __module__ = "clary"

    def __init__(self) -> None:
        self._nodes: dict[str, _Node] = {}  # Each after its inputs.
        self._last_numbers: dict[str, int] = {}  # In the names of each kind of stage.

    @classmethod
    def parse(cls, pipeline: str | Sequence[str]) -> Self:
        """The graph of a pipeline in the syntax of `clary pipe`, as one string or as a shell's words."""
        graph = cls()
        names: list[str] = []
        for kind, properties, inputs in parse_pipeline(
            [pipeline] if isinstance(pipeline, str) else pipeline, STAGES
        ):
            names.append(graph.add(kind, *(names[position] for position in inputs), **properties))
        return graph

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """The graph in a TOML file. Its relative paths start from the file's folder."""
        from clary._graph.graph_file import read_graph_file

        graph, file = cls(), Path(path)
        with _errors_prefixed(str(file)):
            for name, (kind, inputs, properties) in read_graph_file(file).items():
                graph._add(name, kind, inputs, Properties(properties, file.parent))
        return graph

    def add(self, stage: str, /, *inputs: str, **properties: object) -> str:
        """Add a stage, and return its name, which later stages take as an input."""
        name, number = stage, self._last_numbers.get(stage, 1)
        while name in self._nodes:
            number += 1
            name = f"{stage} {number}"
        self._add(name, stage, inputs, Properties(properties, Path()))
        self._last_numbers[stage] = number
        return name

    def dot(self) -> str:
        """The graph in Graphviz's language."""
        numbers = {name: number for number, name in enumerate(self._nodes)}
        lines = ["digraph {", "  rankdir=LR;", "  node [shape=box];"]
        for name, node in self._nodes.items():
            title = name if name.partition(" ")[0] == node.kind else f"{name}: {node.kind}"
            rows = [title, *(f"{key}={_brief(value)}" for key, value in node.properties.items())]
            label = "\n".join(rows).replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
            lines.append(f'  n{numbers[name]} [label="{label}"];')
            for position, source in enumerate(node.inputs):
                port = f" [label={position}]" if len(node.inputs) > 1 else ""
                lines.append(f"  n{numbers[source]} -> n{numbers[name]}{port};")
        return "\n".join([*lines, "}\n"])

    def run(self, device: Device | None = None, *, progress: bool = False) -> None:
        """Check and build every stage, and then stream the frames. Files appear only if all goes well."""
        self._check_ends()
        device = device or default_device()
        with cleaning_up_on_termination(), Drafts() as drafts, contextlib.ExitStack() as resources:
            try:
                _stream(self._prepare(Run(device, drafts, resources)), progress)
                device.finish()
            except KeyboardInterrupt:
                drafts.discard()  # Now, as a SIGKILL may follow while a writer finishes its frame.
                raise

    def _add(self, name: str, kind: str, inputs: Sequence[str], properties: Properties) -> None:
        if kind not in STAGES:
            raise unknown("stage", kind, STAGES)
        with _errors_prefixed(name):
            stage = STAGES[kind](properties)
            for source in inputs:
                if source not in self._nodes:
                    raise unknown("input", str(source), self._nodes)
                if not self._nodes[source].stage.has_output:
                    raise ValueError(f"nothing can follow '{source}', which gives no frames")
            if len(inputs) != stage.inputs and (stage.inputs is not None or not inputs):
                wanted = {0: "no input", 1: "one input", None: "one or more inputs"}[stage.inputs]
                raise ValueError(f"it takes {wanted}, and has {len(inputs) or 'none'}")
        self._nodes[name] = _Node(kind, properties.values, inputs, stage)

    def _check_ends(self) -> None:
        if not self._nodes:
            raise ValueError("the graph has no stages")
        used = {source for node in self._nodes.values() for source in node.inputs}
        for name, node in self._nodes.items():
            if node.stage.has_output and name not in used:
                raise ValueError(f"the frames of '{name}' go nowhere; follow it with a write stage")

    def _prepare(self, run: Run) -> list[tuple[int, Step]]:
        """Each step, with the number of frames that it is for."""
        streams: dict[str, Stream] = {}
        work = []
        for name, node in self._nodes.items():
            inputs = [streams[source] for source in node.inputs]
            with _errors_prefixed(name):
                output, steps = node.stage.prepare(inputs, run)
            streams[name] = output or inputs[0]
            work += [(streams[name].length, step) for step in steps]
        return work


def _stream(work: list[tuple[int, Step]], progress: bool) -> None:
    longest = max(length for length, _ in work)
    with progress_bar(longest, "frame", progress) as advance:
        for number in range(longest):
            for length, step in work:
                if number < length:
                    step()
            advance(1)


@contextlib.contextmanager
def _errors_prefixed(name: str) -> Iterator[None]:
    try:
        yield
    except CompileError as error:
        raise CompileError(f"{name}: {error}", error.filename, error.lineno, error.kind) from None
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{name}: {error}") from None


def _brief(value: object) -> str:
    if isinstance(value, str | int | float | list | tuple | os.PathLike):
        return str(value)
    return str(getattr(value, "__name__", type(value).__name__))
