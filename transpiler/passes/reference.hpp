// Makes the kernels that CLARY_VERIFY compares a launch with.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// A reference runs beside the real launch, which has already printed.
void remove_prints(ir::Block& body);

/// Moves each inexact float by somewhat more than rounding may, which shows how much of the results rounding
/// decides. Pattern 1 moves them all away from zero, and a higher one each its own way. A negative pattern
/// does the opposite.
void nudge_floats(ir::Block& body, int pattern);

}  // namespace clary::passes
