// Counts into private copies of a small array, where atomics on the array itself would collide.
#pragma once

#include "transpiler/passes/schedule/work_mapping.hpp"

namespace clary::passes {

/// A flat array of integers or floats that the body only ever adds to, atomically, without looking at it,
/// and that suits copies in `space`.
ir::VariablePtr find_bins(const ir::Block& body, const ir::Kernel& kernel, ir::Space space);

/// Sends the additions to a copy in `space`: a private one for each work-item, or a local one for each group.
/// Gives the mapping the code that clears the copy and adds it to the array.
void use_private_bins(WorkMapping& mapping, const ir::Kernel& kernel, const ir::VariablePtr& bins,
                      ir::Space space, ir::Formula& formula, Precondition& precondition);

}  // namespace clary::passes
