"""What the commands that take a .py file share."""

import argparse
import sys

from clary._call.definitions import parse_definitions, script_with_constants
from clary._call.script import Script, run_script
from clary._kernel import Kernel


def add_script_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-k", "--kernel", action="append", default=[], help="take only this kernel; may be repeated"
    )
    add_definitions_option(parser)


def add_definitions_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-D",
        dest="definitions",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="a constant of a .py file, or a macro of a .cl file; 1 if it has no value",
    )


def chosen_kernels(options: argparse.Namespace) -> Script:
    """The kernels that FILE, -k and -D ask for. Those whose types are unknown are named on standard error."""
    script, constants = script_with_constants(options.file, parse_definitions(options.definitions))
    awaited = [kernel for kernel in script.untyped if kernel.__name__ in options.kernel]
    if awaited and script.jobs:
        try:
            script = run_script(options.file, constants, [kernel.__name__ for kernel in awaited])
        except ValueError as error:
            cause = f"With launches that do nothing, {error}"
            raise ValueError("\n".join([*map(_types_unknown, awaited), cause])) from None
    names = [job.request.kernels[0].name for job in script.jobs] + [
        kernel.__name__ for kernel in script.untyped
    ]
    if not names:
        raise ValueError(
            f"{options.file} defines no kernels when it is imported. "
            'Code under `if __name__ == "__main__":` does not run.'
        )
    for name in options.kernel:
        if name not in names:
            raise ValueError(f"{options.file} has no kernel {name!r}; it has: {', '.join(names)}")
    wanted = options.kernel or names
    jobs = [job for job in script.jobs if job.request.kernels[0].name in wanted]
    unknown = [_types_unknown(kernel) for kernel in script.untyped if kernel.__name__ in wanted]
    if unknown and (options.kernel or not jobs):
        raise ValueError("\n".join(unknown))
    for message in unknown:
        print(f"clary: left out: {message}", file=sys.stderr)
    return script._replace(jobs=jobs)


def _types_unknown(kernel: Kernel) -> str:
    missing = kernel._signature.untyped()
    return (
        f"kernel '{kernel.__name__}' has no types for {', '.join(missing)}. Annotate its parameters, as in "
        f"`{missing[0]}: Array1D[float32]`, or launch it in the file and name it with -k."
    )
