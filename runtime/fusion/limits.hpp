// The thresholds by which launches are fused over time. They change speed alone, never a result. A change
// shows in benchmarks/fusion.py.
#pragma once

#include <cstddef>
#include <cstdint>

namespace clary::runtime::fusion::limits {

/// Four kernels, with three buffers in rotation.
inline constexpr std::size_t longest_cycle = 12;
/// Launches that must repeat before a loop is taken to be one.
inline constexpr std::size_t fewest_repeats = 6;

/// A trial that shows this gain settles the matter at once,
inline constexpr double clear_gain = 1.25;
/// and after this many trials the best of them must show this much.
inline constexpr int most_trials = 3;
inline constexpr double least_gain = 1.05;
/// A trial times at least this many single launches.
inline constexpr std::size_t timed_launches = 4;

namespace cpu {

/// Arrays that take less than this stay in the cache from one launch to the next.
inline constexpr std::int64_t least_bytes = std::int64_t{24} << 20;
/// A slab must fit the cache, and give each core much more to do than it takes to launch.
inline constexpr std::int64_t slab_bytes_per_core = std::int64_t{3} << 20;
inline constexpr std::int64_t most_slab_bytes = std::int64_t{16} << 20;
/// Launches in one pass over memory.
inline constexpr std::size_t depth = 24;

}  // namespace cpu

namespace gpu {

/// Launches in one pass over memory.
inline constexpr std::int64_t most_depth = 48;
inline constexpr std::int64_t widest_halo = 64;
inline constexpr std::int64_t group_items = 256;
/// The registers that a work-item may fill with cells, and the most that it may have in all. Two groups then
/// fit a compute unit, so that one computes while the other loads.
inline constexpr std::int64_t cell_registers = 96;
inline constexpr int most_registers = 128;
/// Operations in the body of the fused kernel's loop, which keeps its build to a second or two.
inline constexpr std::int64_t most_operations = 4000;
/// A loop has earned a build once it has made this many launches, or they have used this many bytes.
inline constexpr std::uint64_t launches_for_build = 1000;
inline constexpr double bytes_for_build = 4e10;

// What the choice of a tile takes one compute unit to do in a nanosecond, and fixed costs in nanoseconds.
inline constexpr double bytes_rate = 18;
inline constexpr double operations_rate = 130;
inline constexpr double local_accesses_rate = 50;
inline constexpr double launch_cost = 5000;
inline constexpr double barrier_cost = 60;

}  // namespace gpu

}  // namespace clary::runtime::fusion::limits
