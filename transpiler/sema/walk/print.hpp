// print, which needs its syntax because f-strings are not values.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

Value print_call(Frame& frame, const Node& node);

}  // namespace clary::sema
