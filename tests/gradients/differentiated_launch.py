"""Differentiates one launch, as a map from the contents of its arrays before it to those after it."""

import numpy as np

import clary
from clary._gradients.kernels import dependence, derivative

MODES = ("forward", "reverse")


def has_floats(value):
    if not isinstance(value, np.ndarray):
        return False
    return any(map(has_floats, fields(value))) if value.dtype.names else value.dtype.kind in "fc"


def fields(array):
    return [array[name] for name in array.dtype.names]


def reals(array):
    """Views of all the real floats in an array."""
    if array.dtype.names:
        return [part for field in fields(array) for part in reals(field)]
    return [array.real, array.imag] if array.dtype.kind == "c" else [array] if array.dtype.kind == "f" else []


def flat(arrays):
    return np.concatenate([part.astype(float).ravel() for array in arrays.values() for part in reals(array)])


class Launch:
    """Each argument is a NumPy array, which is left as it is, or goes to the kernel as it stands."""

    def __init__(self, kernel, grid, *arguments, wrt=None, local_size=None):
        self.kernel = kernel if isinstance(kernel, clary.Kernel) else clary.kernel(kernel)
        self.grid, self.local_size, self.arguments = grid, local_size, arguments
        self.floats = [position for position, value in enumerate(arguments) if has_floats(value)]
        self.inputs = tuple(self.floats if wrt is None else wrt)
        self.entry = self._prepared(arguments)[0]
        self.dependence = dependence(self.entry.backend, self.entry.job, self.inputs, ())
        self._launchers = {}

    def _prepared(self, arguments):
        copies = [
            clary.asarray(value.copy()) if isinstance(value, np.ndarray) else value for value in arguments
        ]
        grid = self.grid if isinstance(self.grid, tuple) else (self.grid,)
        entry, _, values = self.kernel._call(grid, copies, {"local_size": self.local_size})
        return entry, list(values)

    def _state(self, values):
        return {position: np.asarray(values[position]) for position in self.floats}

    def run(self, arguments=None):
        entry, values = self._prepared(arguments or self.arguments)
        entry.launcher.launch(self.grid, self.local_size, tuple(values))
        return self._state(values)

    def differentiate(self, mode, given):
        """The tangents after the launch for those before it, or the adjoints before it for those after it."""
        parameters = self.entry.launcher.parameters
        outputs = tuple(sorted({*self.dependence.outputs, *(p for p in self.inputs if parameters[p].writes)}))
        if mode not in self._launchers:
            self._launchers[mode] = derivative(
                self.entry.backend, self.entry.job, mode, self.inputs, outputs, ()
            )
        arguments = list(self.arguments)
        for position in self.floats if mode == "reverse" else ():
            if position not in self.dependence.needs:
                arguments[position] = self.filled(position, lambda shape: np.nan)
        values = self._prepared(arguments)[1]
        shadows = {}
        for position in sorted({*self.inputs, *outputs}):
            like = self.arguments[position]
            is_array = isinstance(like, np.ndarray)
            shadows[position] = (
                clary.asarray(np.array(given.get(position, np.zeros_like(like)), like.dtype))
                if is_array
                else like
            )
        self._launchers[mode].launch(self.grid, self.local_size, (*values, *shadows.values()))
        found = {
            p: np.asarray(shadows[p]) if p in shadows else np.zeros_like(self.arguments[p])
            for p in self.floats
        }
        self.state = self._state(values)
        return found if mode == "forward" else {position: found[position] for position in self.inputs}

    def filled(self, position, make):
        array = self.arguments[position].copy()
        for part in reals(array):
            part[...] = make(part.shape)
        return array

    def moved(self, tangents, step):
        arguments = list(self.arguments)
        for position, tangent in tangents.items():
            arguments[position] = arguments[position].copy()
            for part, change in zip(reals(arguments[position]), reals(tangent), strict=True):
                part += step * change
        return arguments

    def differences(self, tangents, step):
        return (flat(self.run(self.moved(tangents, step))) - flat(self.run(self.moved(tangents, -step)))) / (
            2 * step
        )

    def check(self, step=1e-6, tolerance=1e-6, seed=0, modes=MODES):
        """Forward mode against central differences, and reverse mode by the dot-product identity."""
        rng = np.random.default_rng(seed)
        tangents = {position: self.filled(position, rng.standard_normal) for position in self.inputs}
        found = flat(self.differentiate("forward", tangents))
        np.testing.assert_allclose(
            flat(self.state), flat(self.run()), rtol=tolerance / 100, atol=tolerance / 100
        )
        np.testing.assert_allclose(
            found, self.differences(tangents, step), rtol=tolerance, atol=tolerance, equal_nan=False
        )
        if "reverse" in modes:
            self.check_transpose(tangents, found, rng, tolerance / 100)

    def check_transpose(self, tangents, pushed, rng, tolerance):
        cotangents = {position: self.filled(position, rng.standard_normal) for position in self.floats}
        pulled = flat(self.differentiate("reverse", cotangents))
        left, right = flat(cotangents) * pushed, pulled * flat(tangents)
        assert abs(left.sum() - right.sum()) <= tolerance * (np.abs(left).sum() + np.abs(right).sum()), (
            left.sum(),
            right.sum(),
        )


def slopes(function, *points, mode, schedule=False):
    """The partial derivatives of a function of numbers at these points, by each of its arguments."""

    def each(out, x):
        i = clary.get_global_id(0)
        out[i] = function(*[x[i, k] for k in range(count)])

    count, x = len(points), np.stack(np.broadcast_arrays(*points), axis=-1).astype(float)
    launch = Launch(clary.kernel(schedule=schedule)(each), len(x), np.zeros(len(x)), x, wrt=[1])
    if mode == "reverse":
        return launch.differentiate(mode, {0: np.ones(len(x))})[1].T.tolist()
    return [launch.differentiate(mode, {1: np.tile(unit, (len(x), 1))})[0].tolist() for unit in np.eye(count)]
