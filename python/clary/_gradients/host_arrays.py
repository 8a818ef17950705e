"""NumPy arrays as arguments of a launch that is traced."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary import _core
from clary._launch.host_arrays import upload_arrays

# A tape keeps every upload, so a loop that passes the same table each time should make only one.
_uploads: weakref.WeakKeyDictionary[_core.Trace, dict[object, tuple[bytes, object]]] = (
    weakref.WeakKeyDictionary()
)


def launch(entry: _core.DispatchEntry, grid: Any, local_size: Any, values: Sequence[object]) -> None:
    trace = _core.current_trace()
    assert trace is not None
    known, given = _uploads.setdefault(trace, {}), list(values)
    arrays = {position: value for position, value in enumerate(values) if isinstance(value, np.ndarray)}
    new: dict[int, tuple[object, bytes]] = {}
    if not any(entry.launcher.parameters[position].writes for position in arrays):
        for position, array in arrays.items():
            key: object = entry.launcher, position, array.shape, array.strides
            contents = array.tobytes()
            if key in known and known[key][0] == contents:
                given[position] = known[key][1]
            else:
                new[position] = key, contents
    uploaded = upload_arrays(entry.launcher, given)
    for position, (key, contents) in new.items():
        if not uploaded.is_in_place(position):  # That would change with the array that it came from.
            known[key] = contents, uploaded.values[position]
    _core.launch_entry(entry, grid, local_size, uploaded.values)
    if any(_core.is_active(view) for _, view in uploaded.outputs):
        raise TypeError(
            f"kernel '{entry.launcher.__name__}' stores values that depend on the inputs in a NumPy array, "
            "which keeps no gradient. Make the array with clary.zeros or clary.asarray, or store "
            "clary.stop_gradient(value)."
        )
    uploaded.copy_back()
