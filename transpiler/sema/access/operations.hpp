// Operators on any values: numbers, sequences, arrays, and instances of classes that define them.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// A binary operator or a comparison, as it is written.
Value operate(Frame& frame, std::string_view op, const Value& a, const Value& b);
/// "-", "+", "~" or "not".
Value operate(Frame& frame, std::string_view op, const Value& operand);
/// `total op= item`, giving the new total. A sum of integers that starts from a constant takes 64 bits.
Value accumulate(Frame& frame, std::string_view op, const Value& total, const Value& item,
                 bool in_place = true);
/// Python's min or max of two.
Value smaller_or_larger(Frame& frame, Op op, const Value& a, const Value& b);

}  // namespace clary::sema
