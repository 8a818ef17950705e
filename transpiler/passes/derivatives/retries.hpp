// Makes the rule that zero wins nearly free.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Computes each long run of Times and Over with plain arithmetic, and again as written only if a result is
/// not finite. Where a zero would have won, the plain arithmetic gives a nan, and that reaches a result.
void try_plain_products(ir::Block& body);

}  // namespace clary::passes
