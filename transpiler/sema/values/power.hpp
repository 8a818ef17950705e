// The ** operator.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// For real operands.
Value power(Frame& frame, const Value& base, const Value& exponent);
/// A real or complex number multiplied by itself, by repeated squaring. `exponent` is positive.
Value repeated_product(Frame& frame, const Value& base, int exponent);

}  // namespace clary::sema
