// Comprehensions. A list is written out item by item. A generator that is summed, or the like, is a loop.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

Value comprehension(Frame& frame, const Node& node);

/// The value of the Call node, if it is `sum`, `min`, `max`, `any`, `all` or the like of a comprehension.
std::optional<Value> reduce_comprehension(Frame& frame, const Value& callee, const Node& call);

}  // namespace clary::sema
