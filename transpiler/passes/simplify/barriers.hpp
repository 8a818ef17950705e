// Barriers under conditions that differ between work-items.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// A guard such as `i < n` may well come out the same for a whole work-group. Where one stands before a
/// barrier, the group decides it as one, and faults if its work-items would disagree. Throws a CompileError
/// for any other barrier that only some work-items may reach. The body has had split_variables.
void make_barriers_uniform(ir::Block& body);

}  // namespace clary::passes
