// Renaming.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Gives assignments a variable of their own, unless some read can see more than one of them. The body has
/// no returns, and assigns no variable that it also receives.
void split_variables(ir::Block& body);

}  // namespace clary::passes
