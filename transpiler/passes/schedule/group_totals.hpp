// Shared updates on a GPU: a few groups loop over the grid, and combine totals and small arrays on the way.
#pragma once

#include "transpiler/passes/schedule/shared_arrays.hpp"

namespace clary::passes {

/// The groups for each compute unit that tuning tries.
inline constexpr int looping_groups_to_time[] = {4, 16, 32};

/// `build` makes the GPU's usual variant for a choice.
std::optional<Variant> combine_on_gpu(Scheduling& scheduling, const Inspector& inspector,
                                      VariantBuilder build, Combined form);

std::string describe_looping_groups(const Scheduling& scheduling, const Variant& variant);

}  // namespace clary::passes
