// Rewrites of loops that let neighbouring work-items share them.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Turns `continue` into ifs, and loops that run at most once into ifs, where that needs no flag.
void structure_jumps(ir::Block& body);
/// Makes a window around an id, such as range(i - r, i + r + 1), count from zero.
void normalise_windows(ir::Block& body);
/// Writes out short loops with constant bounds.
void unroll_short_loops(ir::Block& body);

}  // namespace clary::passes
