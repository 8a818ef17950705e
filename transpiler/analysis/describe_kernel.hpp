// The part of a manifest that is the same for every device.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

/// What a flattened kernel does with its parameters, and what it needs of a launch. It has no variants yet.
manifest::Kernel describe_kernel(const ir::Kernel& kernel);
/// One more than the last axis of the grid that the code asks about.
int axes_asked(const ir::Block& body);

}  // namespace clary::analysis
