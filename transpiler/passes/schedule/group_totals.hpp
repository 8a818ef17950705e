// Shared updates on a GPU: a few groups loop over the grid, and combine totals and small arrays on the way.
#pragma once

#include "transpiler/passes/schedule/family.hpp"

namespace clary::passes {

/// The groups for each compute unit that tuning tries.
inline constexpr int looping_groups_to_time[] = {4, 16, 32};

/// `build` makes the GPU's usual variant for a choice. Without `is_wide`, the variant is for the launches
/// whose arrays do not suit the tile, and takes one point at a time.
std::optional<Variant> combine_on_gpu(Scheduling& scheduling, const Inspector& inspector,
                                      VariantBuilder build, bool is_wide);

std::string describe_looping_groups(const Scheduling& scheduling, const Variant& variant);

}  // namespace clary::passes
