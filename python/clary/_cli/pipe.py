import argparse
import sys

from clary._device import Device
from clary._graph.graph import Graph

EXAMPLE = """clary pipe read path=in.npy ! opencl filename=k.py kernel=square ! blur ! write filename=o.tif
  clary pipe [read path=a.npy, read path=b.npy] ! calculate expression='v0 - v1' ! write filename=%04d.png
  clary pipe graph.toml --dot

stages:
  read       path (a file, folder or glob), start, number, dtype, decimal, header-rows,
             raw-width, raw-height, raw-bitdepth, raw-pre-offset
  write      filename (%04d numbers the frames), plot, rescale
  opencl     filename, kernel, shape, dtype, grid, local-size, define.NAME, and the kernel's numbers
  calculate  expression (of v, or v0, v1 ..., and x, row, column), dtype
  blur       size=5, sigma=1
  fft, ifft  dimensions=1"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="STAGE", help="stages joined by !, or one GRAPH.toml")
    parser.add_argument("--dot", action="store_true", help="print the graph for Graphviz, and run nothing")
    parser.add_argument("--device", help="gpu, cpu, an index or part of a name (default: CLARY_DEVICE)")


def run(options: argparse.Namespace) -> None:
    first, *rest = options.words
    is_file = not rest and first.lower().endswith(".toml")
    graph = Graph.load(first) if is_file else Graph.parse(options.words)
    if options.dot:
        sys.stdout.write(graph.dot())
    else:
        graph.run(Device(options.device), progress=True)
