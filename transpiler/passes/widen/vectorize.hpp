// Vectorising across work-items, for CPUs.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Whether all that differs along the axis is a scalar, and every loop that differs counts in a known
/// direction.
bool can_vectorize(const ir::Block& body, int axis);

/// Makes the body compute `width` neighbouring points along an axis, one in each lane of its vectors. Lanes
/// that take different branches are masked. The body owns no private memory, and its points do not wait for
/// each other. A collective that reduces takes the values of all the lanes.
void vectorize(ir::Block& body, int axis, int width);
/// The same, but a lane that is masked off may load, wherever that stays within one of the kernel's arrays.
void vectorize_within_arrays(ir::Block& body, int axis, int width, const ir::Kernel& kernel,
                             ir::Formula& formula);

}  // namespace clary::passes
