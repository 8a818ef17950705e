"""NumPy arrays as arguments of a launch that is traced."""

from collections.abc import Sequence
from typing import Any

from clary import _core
from clary._launch.host_arrays import upload_arrays


def launch(entry: _core.DispatchEntry, grid: Any, local_size: Any, values: Sequence[object]) -> None:
    uploaded = upload_arrays(entry.launcher, values, may_share=False)
    _core.launch_entry(entry, grid, local_size, uploaded.values)
    if any(_core.is_active(view) for _, view in uploaded.outputs):
        raise TypeError(
            f"kernel '{entry.launcher.__name__}' stores values that depend on the inputs in a NumPy array, which "
            "keeps no gradient. Make the array with clary.zeros or clary.asarray, or store "
            "clary.stop_gradient(value)."
        )
    uploaded.copy_back()
