// Recording array operations. Errors of shape are raised here, at once.
#pragma once

#include "python/bindings/expressions/pending.hpp"

namespace clary::bindings {

/// Applies a function of clary._expressions.steps, or a dtype as a cast, to arrays on one device and numbers.
/// The result goes to the array `out`, if that is not null. Gives null for anything else, such as a list, a
/// function that the device lacks, or an integer out of range.
py::object record(py::handle function, Objects operands, PyObject* out = nullptr);

/// A copy of a view with no axes, which stays on the device.
py::object scalar_copy(py::handle element);

/// Notes that the caller of an operator seems to be the only one that holds this operand.
void note_if_temporary(PyObject* operand);

}  // namespace clary::bindings
