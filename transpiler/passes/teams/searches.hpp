// Rewrites two common spellings of a search into the one that is a pick.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Writes out the first trip of a loop that treats it apart, as in `if j == 0 or v < best` or by a flag.
void peel_first_trips(ir::Block& body);

/// Gives `if x[j] < x[best]: best = j` a variable for `x[best]`.
void keep_best_elements(ir::Block& body, const ir::Formula& formula);

}  // namespace clary::passes
