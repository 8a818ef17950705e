// Matches the arguments of a call to the parameters of a Python function.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

inline bool is_top_level(const Value& function) {
    return function.tree == &function.home->tree;
}

/// The value of each parameter, then of each captured variable.
Keywords match_arguments(Frame& frame, const Value& function, const Call& call);

}  // namespace clary::sema
