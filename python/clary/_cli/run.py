import argparse
import statistics
import time
from collections.abc import Callable

from clary import _core
from clary._array import Array
from clary._base.progress import progress
from clary._call.tune_groups import remembered_group
from clary._cli._call_options import add_call_options
from clary._cli._files import FileCall, prepare_call
from clary._formats.drafts import Drafts
from clary._formats.writing import Contents, PngStyle, check_storable, frame_writer

EXAMPLE = """clary run mix.cl --input foos.bin --input bars.bin --output bazs.bin
  clary run samples/laplace.py --input q=charges.npy --output w=potential.png --swap w,u -n 3000 --plot"""

SECONDS_PER_BATCH = 0.25  # Long enough for launches to fuse between the waits.

configure = add_call_options


class _Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        start, self._last = self._last, time.perf_counter()
        self.laps[name] = self._last - start


def run(options: argparse.Namespace) -> None:
    watch, style = _Stopwatch(), PngStyle(options.plot)
    prepared = prepare_call(options)
    call, backend = prepared.call, prepared.device._backend
    watch.lap("open and read")
    with Drafts() as drafts:
        outputs = []
        for formal, (_, path) in zip(call.outputs, options.output, strict=True):
            check_storable(path, Contents(*call.arrays[formal.name]), style)
            outputs.append((_last_written(formal.name, prepared), drafts.reserve(path)))
        launcher = call.kernel.launcher(backend)
        group = options.local_size or remembered_group(options.file, call, backend.hardware)
        watch.lap("build")
        arrays = prepared.upload()
        watch.lap("upload")

        times: list[float] = []

        def launch(arguments: tuple[object, ...]) -> None:
            if options.time:
                times.append(launcher._time(call.grid, group, arguments))
            else:
                launcher.launch(call.grid, group, arguments)

        arrays = _iterate(launch, prepared, arrays, options.iterations)
        watch.lap("launches")
        for name, draft in outputs:
            result = arrays[name].numpy()
            call.check_written(name, result)
            with frame_writer(draft, Contents(*call.arrays[name]), style) as write:
                write(result)
    watch.lap("download and write")
    if options.time:
        _report(prepared, backend.hardware, watch, times)


def _last_written(name: str, prepared: FileCall) -> str:
    """Either name of a swapped pair means the newest values."""
    partners = [other for pair in prepared.swaps if name in pair for other in pair]
    return next((candidate for candidate in [name, *partners] if candidate in prepared.call.written), name)


def _iterate(
    launch: Callable[[tuple[object, ...]], None],
    prepared: FileCall,
    arrays: dict[str, Array],
    iterations: int,
) -> dict[str, Array]:
    """Returns the arrays as the last launch had them."""
    swapped = dict(arrays)
    for one, other in prepared.swaps:
        swapped[one], swapped[other] = arrays[other], arrays[one]
    turns = (arrays, swapped)
    arguments = [prepared.call.arguments(turn) for turn in turns]
    done, batch = 0, 1
    with progress(iterations, "launch") as advance:
        # Waiting now and then keeps the bar true, and ends the run soon after a fault.
        while done < iterations:
            start, count = time.perf_counter(), min(batch, iterations - done)
            for index in range(done, done + count):
                launch(arguments[index % 2])
            prepared.device.finish()
            done += count
            advance(count)
            if time.perf_counter() - start < SECONDS_PER_BATCH:
                batch *= 2
    return turns[(iterations - 1) % 2]


def _report(prepared: FileCall, hardware: _core.Hardware, watch: _Stopwatch, times: list[float]) -> None:
    print(f"{prepared.call.kernel.name}{list(prepared.call.grid)} on {hardware.name}")
    for name, seconds in {**watch.laps, "total": sum(watch.laps.values())}.items():
        print(f"  {name:<20}{seconds * 1e3:12.3f} ms")
    print(
        f"kernel time by the device's clock: {statistics.median(times) * 1e6:.1f} µs "
        f"(median of {len(times)}, from {min(times) * 1e6:.1f} to {max(times) * 1e6:.1f})"
    )
