// print and printf. Each call becomes one printf, so that the lines of work-items do not mix.
#pragma once

#include "transpiler/sema/walk/calls.hpp"

namespace clary::sema {

/// print takes its Call node, because f-strings are not values.
Value print_call(Frame& frame, const Node& node);
Value printf_call(Frame& frame, const Call& call);

}  // namespace clary::sema
