// Brings together the stores to the channels of a pixel, or the coordinates of a particle.
#pragma once

#include "transpiler/ir/ir.hpp"
#include "transpiler/passes/ranges/precondition.hpp"

namespace clary::passes {

/// Where a straight stretch of code stores to several elements of an array a constant distance apart, those
/// stores move to its end, in order of address, with indices `first`, `first + 1` and so on. Passing the
/// accesses to other arrays requires that they do not overlap.
void order_stores(ir::Block& body, ir::Formula& formula, Precondition& precondition);

}  // namespace clary::passes
