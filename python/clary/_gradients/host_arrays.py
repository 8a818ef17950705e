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
    uploaded = upload_arrays(entry.launcher, values)
    on_device, known = list(uploaded.values), _uploads.setdefault(trace, {})
    for position, value in enumerate(values):
        if isinstance(value, np.ndarray) and not uploaded.outputs:
            key, contents = (entry.launcher, position, value.shape, value.strides), value.tobytes()
            if key not in known or known[key][0] != contents:
                known[key] = contents, on_device[position]
            on_device[position] = known[key][1]
    _core.launch_entry(entry, grid, local_size, tuple(on_device))
    if any(_core.is_active(view) for _, view in uploaded.outputs):
        raise TypeError(
            f"kernel '{entry.launcher.__name__}' stores values that depend on the inputs in a NumPy array, "
            "which keeps no gradient. Make the array with clary.zeros or clary.asarray, or store "
            "clary.stop_gradient(value)."
        )
    uploaded.copy_back()
