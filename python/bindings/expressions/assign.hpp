// Assignments to arrays.
#pragma once

#include "python/bindings/view.hpp"

namespace clary::bindings {

/// Broadcasts and converts, as an assignment does in NumPy. False unless the source is a number or an array
/// on the same device, and the device can do it.
bool assign(const View& target, py::handle source);

/// `source` has the target's shape. `is_fresh` says that it is a value that was made for this assignment.
void assign_operand(const View& target, Operand source, bool is_fresh);

}  // namespace clary::bindings
