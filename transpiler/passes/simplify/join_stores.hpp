// One store in place of one in each arm of a branch.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Where both arms of an `if` end by storing to the same element, the store moves to after the `if`. Points
/// that take different arms can then share one wide access.
void join_stores(ir::Block& body);

}  // namespace clary::passes
