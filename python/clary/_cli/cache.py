import argparse
import os

from clary import _core
from clary._backends import tuning_results

EXAMPLE = "clary cache info"

MIB = 1 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["info", "clear"], help="clear removes only what Clary wrote")


def run(options: argparse.Namespace) -> None:
    results = tuning_results.files()
    folder = os.fsdecode(_core.cache_directory())
    if options.action == "clear":
        removed = _core.clear_cache()
        for path in results:
            os.remove(path)
        programs = f"{removed.entries} programs ({removed.bytes / MIB:.1f} MiB)"
        print(f"Removed {programs} and {len(results)} tuning results from {folder}")
        return
    info = _core.cache_info()
    print(f"folder:         {folder}")
    print(f"programs:       {info.entries}")
    print(f"size:           {info.bytes / MIB:.1f} MiB of {info.limit_bytes / MIB:.0f} MiB")
    print(f"tuning results: {len(results)}")
