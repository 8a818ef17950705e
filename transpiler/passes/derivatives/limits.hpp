// The budgets and thresholds of reverse mode. docs/gradients.md states the budgets.
#pragma once

#include <cstddef>
#include <cstdint>

namespace clary::passes::limits {

namespace checkpoints {

/// For one loop of one point. A GPU reserves it for every thread that it can run.
inline constexpr std::size_t private_bytes = std::size_t{4} << 10;
/// For the journals of one loop in one work-group: a third of what a GPU has.
inline constexpr std::size_t local_bytes = std::size_t{16} << 10;
/// For those of one loop in the whole launch.
inline constexpr std::int64_t global_bytes = std::int64_t{256} << 20;
/// With this many, no trip of a loop of a million runs more than five times.
inline constexpr std::size_t most_slots = 64;
/// Each level of a journal in global memory has to be cleared, and so costs time even where it is not used.
inline constexpr std::size_t most_journal_levels = 12;
/// With fewer, the time would grow almost with the square of the trips. A budget gives way to this.
inline constexpr std::size_t fewest_slots = 3;
/// For all the loops of one point. A CPU's threads have stacks of 8 MB, which also hold the kernel's own
/// arrays.
inline constexpr std::size_t all_private_bytes = std::size_t{5} << 20;

}  // namespace checkpoints

}  // namespace clary::passes::limits
