import argparse
import sys
from pathlib import Path

from clary import _core
from clary._backends.dump_folder import file_stem
from clary._cli._scripts import add_script_options, chosen_kernels
from clary._frontend.job import program_names, transpiler

EXAMPLE = "clary dump samples/laplace.py -o kernels"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.py", help="imported as far as its first compilation")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="write DIR/<kernel>.cl, not standard output"
    )
    add_script_options(parser)


def run(options: argparse.Namespace) -> None:
    jobs = chosen_kernels(options).jobs
    if options.output is None:
        sys.stdout.write(transpiler(jobs).plain_form().source)
        return
    sources = {
        options.output / f"{file_stem(name)}.cl": transpiler([job]).plain_form().source
        for job, names in zip(jobs, program_names(jobs), strict=True)
        for name in names.values()
    }
    options.output.mkdir(parents=True, exist_ok=True)
    for path, source in sources.items():
        _core.write_file(path, source)
        print(path)
