// Shared updates on a CPU: totals are kept in vectors, and each core scatters into a copy of its own.
#pragma once

#include "transpiler/passes/schedule/shared_arrays.hpp"

namespace clary::passes {

/// The copies for each core that tuning tries. More of them even out the cores' loads.
inline constexpr int copies_to_time[] = {2, 4};

/// `build` makes the CPU's usual variant for a choice.
std::optional<Variant> combine_on_cpu(Scheduling& scheduling, const Inspector& inspector,
                                      VariantBuilder build, Combined form);

}  // namespace clary::passes
