// Compiles in the numbers of a launch that array code gains from, and records what the kernel then assumes.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Starts typing again if `number` would be a constant once some facts of the launch are compiled in.
void specialise_on(Frame& frame, const ExprPtr& number, Need need);
void specialise_on(Frame& frame, const Shape& shape, Need need);

/// The value of a number that is compiled in. `parameter` is its position, where it belongs to one.
std::optional<std::int64_t> compiled_in(Frame& frame, const LaunchNumber& number, int parameter = 0);

/// Whether an extent is at least `least`. For that of an argument, the kernel may assume so from here on.
bool is_at_least(Frame& frame, const ExprPtr& extent, std::int64_t least);

/// Whether no two arguments share memory, as the kernel assumes from here on.
bool arguments_are_disjoint(Frame& frame);

}  // namespace clary::sema
