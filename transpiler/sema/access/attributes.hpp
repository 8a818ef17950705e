// Attributes and subscripts of any value.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// `owner.name`. A member of an element in memory comes back as a reference.
Value attribute(Frame& frame, const Value& owner, const std::string& name);
/// `owner[index]`. An element in memory comes back as a reference. `name` is the owner's, for faults.
Value subscript(Frame& frame, const Value& owner, const Value& index, const std::string& name);
[[noreturn]] void refuse_growing_list(Frame& frame);

}  // namespace clary::sema
