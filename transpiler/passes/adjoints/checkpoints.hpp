// A loop that runs backwards in bounded memory, by binomial checkpointing (Griewank, 1992).
#pragma once

#include "transpiler/passes/adjoints/snapshots.hpp"

namespace clary::passes {

/// Code for one trip, whose number, from zero, is in `trip`.
struct Trip {
    ir::VariablePtr trip;
    ir::Block body;
};

/// Runs `reverse` for each of the trips from the last to the first, with the state as it was at the start of
/// that trip. The state is these variables and the snapshots' memory. `advance` takes it over one trip, and
/// `reverse` leaves it alone. With s slots, C(s + r, s) trips take at most r advances each.
ir::Block reverse_with_checkpoints(ReverseContext& context, const ir::ExprPtr& trips,
                                   const std::vector<ir::VariablePtr>& state, const Snapshots& snapshots,
                                   Trip advance, Trip reverse);

/// What one slot takes beside the snapshots.
std::size_t bytes_of_checkpoint(const std::vector<ir::VariablePtr>& state);

/// A loop from `first` down to `last`, both included.
ir::Statement count_down(const ir::VariablePtr& counter, const ir::ExprPtr& first, const ir::ExprPtr& last,
                         ir::Block body);

}  // namespace clary::passes
