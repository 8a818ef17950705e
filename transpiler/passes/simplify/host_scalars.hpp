// Moves arithmetic on the scalar arguments from the device to the host.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Replaces what is computed from doubles, and is the same for a whole launch, with steps of the formula.
/// The body has no calls.
void compute_scalars_on_host(ir::Kernel& kernel);

}  // namespace clary::passes
