// A grid of one axis that the kernel takes apart, as in `i, j = divmod(get_global_id(0), n)`, is scheduled as
// the grid of two that it stands for.
#pragma once

#include <optional>

#include "transpiler/passes/schedule/variant.hpp"

namespace clary::passes {

struct FoldedKernel {
    ir::Kernel kernel;           ///< Its first axis runs along the rows.
    ir::StepIndex precondition;  ///< That the grid holds whole rows, which are not short.
};

/// None unless the kernel divides its only id by a number of the launch.
std::optional<FoldedKernel> fold_grid(const ir::Kernel& kernel);

/// Makes a variant of the folded kernel one of the kernel as written.
void unfold(Variant& variant, const FoldedKernel& folded);

}  // namespace clary::passes
