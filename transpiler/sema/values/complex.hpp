// Complex numbers, as pairs of reals.
#pragma once

#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {

/// A real or complex number as a complex one, with parts of its own type.
Value as_complex(Frame& frame, const Value& value);
Value as_complex(Frame& frame, const Value& value, const Typed& part);
/// From two reals.
Value make_complex(Frame& frame, const Value& real, const Value& imaginary);

Value complex_arithmetic(Frame& frame, std::string_view op, const Value& a, const Value& b);

}  // namespace clary::sema
