import argparse
import base64
import os
from collections.abc import Callable
from pathlib import Path

from clary import _core
from clary._backends.tuning_results import with_remembered_schedules
from clary._call.definitions import parse_definitions
from clary._call.kernel_file import c_code
from clary._cli._scripts import add_script_options, chosen_kernels
from clary._frontend.job import transpiler

EXAMPLE = 'clary build kernels.py -o kernels.clb --compiler spirv --compiler "ocloc -device dg1"'

_MODULE = '''"""Kernels compiled by `clary build`."""

import base64

import clary

BUNDLE = base64.decodebytes(b"""
{data}""")


def load(device=None):
    """The program, on this device or else the default one."""
    return (device or clary.default_device()).load(BUNDLE)
'''

# The code to compile for a target, and for the device if there is one.
CodeMaker = Callable[[_core.Target, _core.Hardware | None], _core.Code]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a .py or .cl file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    parser.add_argument(
        "--compiler",
        action="append",
        metavar="C",
        help="driver, spir, spirv, ptx, ocloc, clocl or v++, with its options, or a command with {input} and "
        "{output}; repeat it for a bundle of several binaries (default: CLARY_COMPILER, else driver)",
    )
    parser.add_argument(
        "--format",
        choices=["bundle", "binary", "header", "python"],
        default="bundle",
        help="binary is the plain form as the vendor's own file; header and python hold a bundle",
    )
    parser.add_argument(
        "--device",
        action="append",
        help="a device for the compiler `driver`; may be repeated (default: CLARY_DEVICE)",
    )
    parser.add_argument("--options", default="", help="OpenCL build options, as in --options=-cl-mad-enable")
    parser.add_argument(
        "--with-source", action="store_true", help="add OpenCL C for devices that no binary suits"
    )
    add_script_options(parser)


def run(options: argparse.Namespace) -> None:
    if options.output.exists() and options.file.exists() and options.output.samefile(options.file):
        raise ValueError(f"the output would replace {options.file}")
    if not options.output.parent.is_dir():
        raise ValueError(f"{options.output.parent}: no such folder")
    compilers = [_core.OfflineCompiler(os.fsencode(text)) for text in options.compiler or [""]]
    routes = [
        (compiler, selector)
        for compiler in compilers
        for selector in ((options.device or [""]) if compiler.name == "driver" else [None])
    ]
    if options.format == "binary" and (len(routes) > 1 or options.with_source):
        raise ValueError("a binary is for one compiler and device, with no source; a bundle can hold more")
    make_code = _python_code(options) if options.file.suffix.lower() == ".py" else _c_code(options)
    images = []
    for compiler, selector in routes:
        queue = None if selector is None else _core.open_device(selector)
        images.append(
            compiler.compile(make_code(compiler.target(queue), queue.hardware if queue else None), queue)
        )
    if options.with_source:
        images.append(make_code(_core.Target("other"), None).source_image())
    _core.write_file(options.output, _formatted(images, options))


def _formatted(images: list[_core.Image], options: argparse.Namespace) -> bytes | str:
    if options.format == "binary":
        return images[0].data
    bundle = _core.write_bundle(images)
    if options.format == "header":
        # clocl calls the array of k.dsp_h `k_dsp_bin`.
        stem = options.output.stem + ("_dsp" if options.output.suffix.lower() == ".dsp_h" else "")
        return _core.write_c_header(bundle, os.fsencode(f"{stem}_bin"))
    if options.format == "python":
        return _MODULE.format(data=base64.encodebytes(bundle).decode())
    return bundle


def _python_code(options: argparse.Namespace) -> CodeMaker:
    script = chosen_kernels(options)
    flags = os.fsencode(f"{script.options} {options.options}".strip())
    folder = options.file.parent

    def make(target: _core.Target, hardware: _core.Hardware | None) -> _core.Code:
        if options.format == "binary":
            return _core.Code(transpiler(script.jobs).plain_form().source, flags, folder)
        jobs = [with_remembered_schedules(job, hardware, target) if hardware else job for job in script.jobs]
        return _core.Code(transpiler(jobs).tuned_form(target), flags, folder)

    return make


def _c_code(options: argparse.Namespace) -> CodeMaker:
    if options.file.suffix.lower() != ".cl":
        raise ValueError(f"{options.file}: expected a .py or .cl file")
    if options.kernel:
        raise ValueError("-k chooses among the kernels of a .py file; a .cl file is built whole")
    code = c_code(options.file, parse_definitions(options.definitions), options.options)
    return lambda target, hardware: code
