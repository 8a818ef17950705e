// Takes checks off the hot path: it only notes that one has failed, and then leaves the tile to the edge
// code.
#pragma once

#include "transpiler/ir/ir.hpp"
#include "transpiler/passes/ranges/precondition.hpp"

namespace clary::passes {

/// The checks that `defer_checks` has removed.
struct DeferredChecks {
    ir::Block hoisted;  ///< Tested once, before their loop.
    ir::Block noted;
};

/// Moves what has no effects to the start of the body, as far as checks stand in it. There, a check becomes
/// one comparison, and a bad index reads the first element instead. If any fails, the tile is abandoned
/// before the effects. So it is if an index from data is negative, or comes from a float that is too large
/// for 30 bits.
DeferredChecks defer_checks(ir::Block& body, ir::Formula& formula, Precondition& precondition);

}  // namespace clary::passes
