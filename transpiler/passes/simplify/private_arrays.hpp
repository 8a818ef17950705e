// Scalar replacement: keeps the elements of small private arrays in variables.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Gives each element of a small private array a variable, where unrolling short loops makes the indices
/// constant, or nearly all of them: the others choose among the variables. Any other array stays in memory.
/// The body has no calls, and no returns.
void replace_private_arrays(ir::Block& body);

}  // namespace clary::passes
