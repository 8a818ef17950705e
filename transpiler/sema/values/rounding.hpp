// Rounding to whole numbers.
#pragma once

#include <cstdint>

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

enum class Rounding : std::uint8_t { Truncate, Floor, Ceiling, Nearest };

/// The exact integer for a value that has a `quotient`.
ExprPtr rounded_quotient(Frame& frame, const Value& value, Rounding rounding);
/// As int, math.floor, math.ceil and round: the result is an integer.
Value round_to_integer(Frame& frame, const Value& value, Rounding rounding);
/// As NumPy's and OpenCL's functions: a float stays a float.
Value round_to_whole(Frame& frame, const Value& value, Rounding rounding);
/// As round(value, digits).
Value round_to_digits(Frame& frame, const Value& value, const Value& digits);

}  // namespace clary::sema
