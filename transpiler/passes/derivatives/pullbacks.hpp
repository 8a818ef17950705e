// Custom gradients whose pullbacks are not linear, such as one that clips its cotangent.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Typing took what a pullback gives for a cotangent of 1 as a slope. Where it is not linear, that is wrong.
/// Its Custom then gets the pullback as a function, if that is one formula of one cotangent, and else is
/// sealed.
void find_nonlinear_pullbacks(ir::Block& body);

}  // namespace clary::passes
