// Points of a tile that have nothing to do.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Whether all that the body does is under a condition that holds for every other point along the axis, as in
/// a red-black sweep.
bool alternates(const ir::Block& body, int axis);
/// Makes such a body compute the busy one of each pair of points. The pairs lie along the lanes' axis, from
/// the point that the id names.
void skip_alternate_points(ir::Block& body, int axis);

/// Whether it is safe to compute a point a second time, from what the first time stored, if nothing is stored
/// again. Without checks, such data must not decide what is loaded.
bool can_repeat_points(const ir::Block& body, bool is_checked);
/// Makes the stores pass over the points that the tile before has computed.
void skip_repeated_points(ir::Block& body, int axis);

}  // namespace clary::passes
