// stop_gradient, and calls of the helpers that have a custom_gradient.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// The value from a helper that returns `value, pullback`. `arguments` has one for each of its parameters,
/// and `call_helper` takes others in their place.
Value call_with_pullback(Frame& frame, const Value& helper, const Keywords& arguments,
                         const std::function<Value(const Keywords&)>& call_helper);

}  // namespace clary::sema
