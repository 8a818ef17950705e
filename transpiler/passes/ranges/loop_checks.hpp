// Takes the checks on indices out of loops, and makes cheaper those that stay.
#pragma once

#include <optional>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/analysis/expansions.hpp"

namespace clary::passes {

/// Where a block has `at = wrap(index, extent)`, `inside = in_range(at, extent)` and `check inside`.
struct IndexCheck {
    std::optional<std::size_t> wrap;  ///< None if the index is known not to be negative.
    std::size_t test = 0;
    ir::ExprPtr index;  ///< Before any wrapping.
    ir::ExprPtr extent;
};

/// None unless the statement at `position` is such a check.
std::optional<IndexCheck> find_index_check(const ir::Block& block, std::size_t position,
                                           const analysis::Expansions& definitions);

/// One under a condition may be there because the index leaves the array, and then the test always fails.
enum class Checks : bool { OfEveryTrip, All };

/// Removes the checks that a counted loop makes on indices that move steadily, and adds them to
/// `removed`. Gives the test, for just before the loop, under which that is right.
ir::ExprPtr hoist_checks(ir::Statement& loop, const analysis::Expansions& definitions, ir::Block& removed,
                         Checks which = Checks::OfEveryTrip);

/// Gives innermost loops an unchecked copy, which runs if such a test passes.
void version_loops(ir::Block& body, ir::Block& removed);

/// Wraps an index, and reports it, only after one unsigned comparison has failed.
void branch_on_bad_indices(ir::Block& body);

}  // namespace clary::passes
