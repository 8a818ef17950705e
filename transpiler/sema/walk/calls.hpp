// Calls of anything that can be called, and the closures of nested functions.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

Value call_expression(Frame& frame, const Node& node);
Value call_value(Frame& frame, const Value& callee, Call call);

/// The value of a def or a lambda inside a function.
Value nested_function(Frame& frame, const Node& node);
/// The value, with the variables that its nested functions use captured as they are now.
Value closed(Frame& frame, Value value);

}  // namespace clary::sema
