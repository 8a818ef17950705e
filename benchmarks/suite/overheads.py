"""The cost of a launch and of the import, in brief. launch.py and startup.py give the details."""

import statistics
import tempfile
from pathlib import Path


def launch_over_c(rounds: int) -> float:
    """The seconds that a repeated launch from Python takes the host beyond the same launch from C."""
    import launch

    with tempfile.TemporaryDirectory() as folder:
        ways = launch.opencl_ways(Path(folder))["C"], launch.clary_ways()["kernel[grid](...)"]
    pairs = [[launch.microseconds(*way, 500)[0] for way in ways] for _ in range(5 * rounds)]
    from_c, from_python = map(statistics.median, zip(*pairs, strict=True))
    return (from_python - from_c) / 1e6


def import_over_numpy(rounds: int) -> float:
    import startup

    script = "import numpy" + startup.IMPORT.format(module="clary")
    return statistics.median(startup.seconds(script) for _ in range(rounds))
