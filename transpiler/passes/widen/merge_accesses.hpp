// Wide memory accesses.
#pragma once

#include "transpiler/ir/ir.hpp"
#include "transpiler/passes/ranges/precondition.hpp"

namespace clary::passes {

/// What is known of an id: it is `phase` more than a multiple of `step`.
struct IdAlignment {
    int step = 1;
    int phase = 0;
};

/// Turns loads and stores of neighbouring elements into aligned accesses of up to `widest_allowed` bytes, and
/// loads each element once. Requires the alignment of arrays and rows that this needs. Gives the widest
/// access made.
std::size_t merge_accesses(ir::Block& body, const std::array<IdAlignment, 3>& ids, std::size_t widest_allowed,
                           ir::Formula& formula, Precondition& precondition);

}  // namespace clary::passes
