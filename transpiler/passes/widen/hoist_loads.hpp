// Takes loads out of branches on data, so that the points of a tile can share them.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Moves a load before its `if` where that is safe and costs no traffic: its proof cannot have used the
/// condition, and the body reads that array whichever way its branches go. The body's ranges are proved.
void hoist_loads(ir::Block& body);

}  // namespace clary::passes
