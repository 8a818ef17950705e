// Takes the user's vectors apart.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Gives each lane of the user's vectors a scalar of its own, so that a CPU's lanes can hold work-items
/// instead. Operations that cannot be taken apart stay on vectors.
void split_vectors(ir::Block& body);

}  // namespace clary::passes
