// What happens at and after a failed check.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Gives each check its two values and the work-item's ids. Makes while loops end after a fault, since
/// they might wait for a value that the fault has lost. The work-items of a group agree on leaving a loop
/// that holds a barrier.
void finish_checks(ir::Block& body);

}  // namespace clary::passes
