// Unroll and jam.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Makes the body compute `count` neighbouring points along an axis, from the one that the id names. They
/// share the control flow and the values that are the same for all. Statements that diverge are repeated
/// whole. The body owns no private memory, and its points do not wait for each other. A collective that
/// reduces takes the values of them all.
void replicate(ir::Block& body, int axis, int count);

}  // namespace clary::passes
