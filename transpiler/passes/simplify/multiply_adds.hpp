// Fused multiply-adds.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Writes `a * b + c` and its like as `fma`, where a C compiler could. A driver that is left to choose may
/// round two copies of one expression differently.
void place_multiply_adds(ir::Block& body);

}  // namespace clary::passes
