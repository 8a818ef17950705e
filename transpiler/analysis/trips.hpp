// How often a loop runs.
#pragma once

#include <optional>

#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

/// Enough for a 3 x 3 window in one loop, or one side of a 9 x 9 window. benchmarks/builds.py times the cost.
inline constexpr ir::Integer short_loop_trips = 9;

/// The trip count of a loop whose bounds are constants.
std::optional<ir::Integer> constant_trips(const ir::Statement& loop);
/// Whether it is a loop with so few trips that schedules unroll it, and count it as straight code.
bool is_short_loop(const ir::Statement& statement);
/// Whether it is any other loop.
bool is_long_loop(const ir::Statement& statement);

}  // namespace clary::analysis
