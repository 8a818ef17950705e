// Keeps 64-bit sums clear of a fault in NVIDIA's optimiser.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Hides from the driver that a term of a 64-bit difference has at most 16 bits. NVIDIA's would pack such
/// terms into a dot product, and extend a negative result with zeros.
void hide_small_terms(ir::Block& body);

}  // namespace clary::passes
