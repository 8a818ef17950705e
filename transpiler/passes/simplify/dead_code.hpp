// Dead code.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Removes assignments whose value is never used, and the ifs and counted loops that this leaves empty.
void remove_dead_code(ir::Block& body);

/// Lets a call assign its result to the user's variable directly, with no temporary in between.
void forward_results(ir::Block& body);

}  // namespace clary::passes
