// Counts into private copies of a small array, where atomics on the array itself would collide.
#pragma once

#include "transpiler/passes/schedule/deal.hpp"

namespace clary::passes {

/// A flat array of integers or floats that the body only ever adds to, atomically, without looking at it.
ir::VariablePtr find_bins(const ir::Block& body, const ir::Kernel& kernel, bool on_cpu);

/// Sends the additions to a copy that each work-item has on a CPU, or each group on a GPU, and gives the
/// mapping the code that clears the copy and adds it to the array.
void use_private_bins(WorkMapping& mapping, const ir::VariablePtr& bins, bool on_cpu, ir::Formula& formula,
                      Precondition& precondition);

}  // namespace clary::passes
