// Halves the registers of totals that end up in 32 bits.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Gives an int64 variable 32 bits if nothing depends on the others, as when a sum is stored in an int32
/// array. The body has no returns, and assigns no variable that it also receives.
void drop_high_halves(ir::Block& body);

}  // namespace clary::passes
