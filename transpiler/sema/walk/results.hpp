// The body of a function, and the one value that all its exits agree on.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Types the frame's function, whose parameters are bound, into `function`. Gives a tuple: its result, and
/// then each object of its caller that it changes.
Value type_body(Frame& frame, ir::Function& function);
/// Leaves the function with this value.
void leave_function(Frame& frame, const Value& value, bool has_failed = false);

/// For each leaf of a result, whether the function returns it. Its caller knows the others: constants, the
/// memory that it supplies, and the parts of an array that it passed.
std::vector<bool> returned_leaves(const Value& result);

}  // namespace clary::sema
