// The functions of cmath, with CPython's values at infinities, at zeros and near the largest float.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// A function by its name in cmath or NumPy; "abs" and "conjugate" too.
Value complex_function(Frame& frame, std::string_view name, const Value& value);
/// cmath.rect
Value from_polar(Frame& frame, const Value& radius, const Value& angle);

}  // namespace clary::sema
