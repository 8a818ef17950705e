import argparse
import math

from clary._check.report import check
from clary._check.worker import all_probes

EXAMPLE = "clary check --device gpu"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("probes", nargs="*", metavar="PROBE", help="as the report names them (default: all)")
    parser.add_argument("--device", help="gpu, cpu, an index or part of a name (default: CLARY_DEVICE)")
    parser.add_argument(
        "--timeout", type=float, default=120, metavar="SECONDS", help="when a probe has hung (default: 120)"
    )


def run(options: argparse.Namespace) -> int:
    known = all_probes()
    for name in options.probes:
        if name not in known:
            raise ValueError(f"there is no probe {name!r}; there are: {', '.join(known)}")
    if not 0 < options.timeout < math.inf:
        raise ValueError(f"--timeout takes a positive number of seconds, not {options.timeout:g}")
    return 0 if check(list(dict.fromkeys(options.probes or known)), options.device, options.timeout) else 1
