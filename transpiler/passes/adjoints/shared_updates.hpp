// Extremes and products that several points make in one element. What each owes to a point depends on the
// result, so a launch of its own works that out first, in the primal's array.
#pragma once

#include "transpiler/passes/adjoints/context.hpp"

namespace clary::passes {

/// Fills in the context's `staged`, with the updates of each array that has only extremes, or only products.
void find_staged_updates(ReverseContext& context);

/// The slope of a shared product by one factor. `result` is the element, which holds the product of all that
/// are not zero.
ir::ExprPtr slope_of_product(ReverseContext& context, const ir::Access& element, const ir::ExprPtr& result,
                             const ir::ExprPtr& factor);

/// The launch that comes before all others.
Stage results_stage(ReverseContext& context);
/// The one that comes after, and scales the adjoints of the elements' first values, if any are wanted.
std::optional<Stage> scaling_stage(ReverseContext& context);

}  // namespace clary::passes
