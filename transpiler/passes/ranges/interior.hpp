// Splits boundary handling out of the hot path.
#pragma once

#include "transpiler/passes/ranges/ranges.hpp"

namespace clary::passes {

/// Finds the box of grid points for which guards pass, clamps do nothing and indices need no wrapping, and
/// simplifies the body for those points alone.
Box specialise_for_interior(ir::Block& body, ir::Formula& formula, Precondition& precondition);

}  // namespace clary::passes
