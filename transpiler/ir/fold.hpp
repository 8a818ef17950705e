// Constant folding and identities.
#pragma once

#include <optional>
#include <string_view>

#include "transpiler/ir/ir.hpp"

namespace clary::ir {

/// The digits that name lanes in a Swizzle.
inline constexpr std::string_view lane_digits = "0123456789abcdef";

/// A simpler expression with the value of `node`, or null.
ExprPtr fold(const Expr& node);

/// Python's answer for a binary operator; none if it has none, or one of more than 126 bits.
std::optional<Integer> integer_result(Op op, Integer a, Integer b);
/// NumPy's answer for a binary operator on doubles. A comparison gives 1 or 0.
double real_result(Op op, double a, double b);

}  // namespace clary::ir
