// Python's operators.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// A binary operator, as it is written.
Value arithmetic(Frame& frame, std::string_view op, const Value& a, const Value& b);
/// "-", "+", "~" or "not".
Value unary_operation(Frame& frame, std::string_view op, const Value& operand);
/// A comparison, `in` and `is` included. Vectors give a vector of bools.
Value compare(Frame& frame, std::string_view op, const Value& a, const Value& b);
/// Python's min or max of two, as Op::Minimum or Op::Maximum.
Value extreme(Frame& frame, Op op, const Value& a, const Value& b);
/// NumPy's minimum or maximum, where nan wins.
Value propagating_extreme(Frame& frame, Op op, const Value& a, const Value& b);

Value absolute(Frame& frame, const Value& value);

}  // namespace clary::sema
