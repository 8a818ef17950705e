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

namespace gathers {

/// An index may be a multiple or a part of an id by up to this, as between the levels of a multigrid.
inline constexpr int longest_step = 8;
/// An element at the edge loops over the points that a clamp or a period brings to it, while its neighbours
/// wait.
inline constexpr int most_clamped = 1024;
inline constexpr int most_periods = 16;
/// A gather visits every element, and so loses to atomics where it finds a load for fewer than one in this
/// many,
inline constexpr int elements_per_load = 16;
/// unless they are no more than this, which costs as much as a launch.
inline constexpr int spare_elements = 1 << 16;
/// A loop with fewer trips keeps its totals in registers or in a small copy, and is not exchanged with the
/// grid.
inline constexpr int fewest_exchanged = 128;
/// With this many elements, and teams to share their loops, an exchange keeps any device busy.
inline constexpr int enough_exchanged = 256;
/// A gather may repeat the arithmetic of the scatter this many times, and do so many more operations. Past
/// that, it is cheaper to load each amount.
inline constexpr std::size_t work_factor = 4;
inline constexpr std::size_t spare_work = 100;

}  // namespace gathers

}  // namespace clary::passes::limits
