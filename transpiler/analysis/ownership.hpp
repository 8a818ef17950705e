// Whether the element that a point updates is its own, or one that other points update too.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

bool has_updates(const ir::Block& body);

/// Fills in each statement's ir::Update. An element is a point's own if its position tells which point that
/// is: the ids must be digits of the index, as they are of `y * n + x` while x stays below n. The kernel has
/// no calls and no returns, and has had split_variables.
void find_owners(ir::Kernel& kernel);

}  // namespace clary::analysis
