import argparse

from clary._call.tune_groups import tune_group
from clary._cli._call_options import add_call_options
from clary._cli._files import prepare_call
from clary._launch.tune import tune

EXAMPLE = "clary tune samples/laplace.py --input q=charges.npy --output w=potential.npy --swap w,u"

configure = add_call_options


def run(options: argparse.Namespace) -> None:
    prepared = prepare_call(options)
    call, backend = prepared.call, prepared.device._backend
    arguments = call.arguments(prepared.upload())
    if call.kernel.job is None or not call.kernel.can_be_rescheduled:
        tune_group(options.file, call, backend, options.local_size, arguments)
    else:
        tune(backend, call.kernel.job, call.grid, options.local_size, arguments, call.kernel.options)
