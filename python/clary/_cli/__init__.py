"""The `clary` command.

A subcommand is a module here with EXAMPLE, `configure` and `run`, and a line in COMMANDS. The modules that
start with `_` hold what several of them share.
"""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from clary import __version__
from clary._base.errors import BuildError, CompileError, DeviceError
from clary._base.termination import cleaning_up_on_termination

COMMANDS = {
    "devices": "List the OpenCL devices, and mark the default",
    "check": "Test a device's driver against Python's answers",
    "dump": "Write a Python file's kernels as OpenCL C",
    "build": "Compile a .py or .cl file ahead of time",
    "run": "Run one kernel on data files",
    "pipe": "Run a chain or a graph of kernels over a stream of frames",
    "tune": "Time a kernel's schedules on data files, and remember the best",
    "cache": "Show or clear the cache of compiled programs",
}


_MISTAKES = (CompileError, BuildError, DeviceError, OSError, ModuleNotFoundError, TypeError, ValueError)
_FAULTS = (MemoryError, ArithmeticError, IndexError, AssertionError, UnboundLocalError, RuntimeError)


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(prog="clary", description="Python functions as OpenCL kernels.")
    parser.add_argument("--version", action="version", version=f"clary {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=summary,
            description=f"{summary}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if words[:1] == [name]:  # Only the command that runs is imported.
            command = importlib.import_module(f"{__name__}.{name}")
            subparser.epilog = f"example:\n  {command.EXAMPLE}"
            subparser.set_defaults(run=command.run)
            command.configure(subparser)
    options = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # A file's name may be any bytes.
    try:
        with cleaning_up_on_termination(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *place: print(
                f"clary: warning: {message}", file=sys.stderr
            )
            status = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except _MISTAKES as error:
        print(f"clary {words[0]}: {error}", file=sys.stderr)
        return 1
    except Exception as error:
        if not isinstance(error, _FAULTS) and not hasattr(error, "_from_kernel"):
            raise
        print(f"clary {words[0]}: {type(error).__name__}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        sys.last_type = KeyboardInterrupt  # So that the exit does not wait for the device.
        return 130
    return int(status or 0)
