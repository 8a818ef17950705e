// The end of differentiation.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Replaces each Custom, Sealed and Cotangent by its value, and writes each Times and Over out in ordinary
/// operations.
void lower_marks(ir::Block& body);

}  // namespace clary::passes
