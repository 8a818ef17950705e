// Augmented assignment to an element in memory.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// `reference op= change`, for one element of an array that is updated as a whole.
void update_element(Frame& frame, const Value& reference, std::string_view op, const Value& change,
                    const std::string& name);

}  // namespace clary::sema
