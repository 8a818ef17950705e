// Putting back together what reverse mode has taken apart.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Replaces a temporary float by its value where it is assigned once and read once, further on in the same
/// block. The schedules judge code by its size, and people read it.
void inline_temporaries(ir::Block& body);

/// Where a point consumes an element's adjoint and then adds to it, a load and a store do both. The primal
/// read that element and then wrote it, so no other point has it. No two arguments may overlap where the
/// primal writes.
void join_claims(ir::Block& body);

}  // namespace clary::passes
