// Rewrites of loops that let neighbouring work-items share them.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Turns `continue` into ifs, and loops that run at most once into ifs, where that needs no flag.
void structure_jumps(ir::Block& body);
/// Makes a window around an id, such as range(i - r, i + r + 1), count from zero.
void normalise_windows(ir::Block& body);
/// Writes out short loops with constant bounds, as far as `levels` of them nest. The driver is told to leave
/// the short ones outside those alone.
void unroll_short_loops(ir::Block& body, int levels);
/// Whether this is a short, straight run of assignments, counted from zero by ones.
bool can_unroll_for_wide_loads(const ir::Statement& loop);
/// Has each such loop make `factor` of its trips at a time, and then the rest singly.
void unroll_for_wide_loads(ir::Block& body, int factor);

}  // namespace clary::passes
