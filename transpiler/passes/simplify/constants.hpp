// Constant propagation, and the unrolling of loops that makes more constants.
#pragma once

#include <cstddef>

#include "transpiler/ir/walk.hpp"

namespace clary::passes {

/// Replaces each read of an integer, a bool or a pointer to owned memory whose value is known, and drops the
/// code that this leaves unreachable.
void propagate_constants(ir::Block& body);

/// The same, and writes out the short loops that step any of `wanted`. Gives up, and leaves the body unfit
/// for use, once the copies have more than `budget` nodes.
bool unroll_for_constants(ir::Block& body, const ir::VariableSet& wanted, std::size_t budget);

}  // namespace clary::passes
