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
inline constexpr double clear_gain = 1.5;
/// and after this many trials the best of them must show this much. A CPU's times vary by a tenth.
inline constexpr int most_trials = 3;
inline constexpr double least_gain = 1.15;
/// A trial times at least this many single launches.
inline constexpr std::size_t timed_launches = 4;
/// Launches until the next trials, if these showed no gain. Each rest is four times as long as the last.
inline constexpr std::uint64_t first_rest = 5000;
/// It is also so long that the trials took no more than this share of the time.
inline constexpr double share_for_trials = 0.02;
/// Memory that was short, or a driver that failed, may soon be in order again.
inline constexpr std::uint64_t rest_after_failure = 250;

/// When a loop has run for long enough to be worth some work in the background.
struct Investment {
    // What a single launch is taken to cost.
    double launch_seconds;
    double bytes_per_second;
    /// When the fused kernel is written and looked for in the cache, and when it is built.
    double seconds_for_search;
    double seconds_for_build;
};

namespace cpu {

/// A build takes one of the cores that the loop is using, for about a second.
inline constexpr Investment investment{1e-5, 3e10, 0.02, 0.5};
/// Where no gain from slabs makes up for that meanwhile, the loop must run this many times as long.
inline constexpr double patience_without_slabs = 4;

/// A block, with the rims that it shares with its neighbours, fits the smallest second-level cache in use.
inline constexpr std::int64_t block_bytes = std::int64_t{256} << 10;
inline constexpr std::int64_t longest_row = 1024;
/// Rows are cut at multiples of this many cells, which keeps vectors whole.
inline constexpr std::int64_t line_cells = 16;
/// Sweeps in one pass over memory.
inline constexpr std::size_t block_depth = 48;
/// Fewer launches than this are not worth the two of a pass.
inline constexpr std::size_t shortest_run = 4;
/// More bands than cores even out a core that is held up.
inline constexpr std::int64_t bands_per_core = 4;

// With no fused kernel, the launches themselves run on slabs.

/// Arrays that take less than this stay in the cache from one launch to the next.
inline constexpr std::int64_t least_bytes = std::int64_t{24} << 20;
/// A slab must fit the cache, and give each core much more to do than it takes to launch.
inline constexpr std::int64_t slab_bytes_per_core = std::int64_t{3} << 20;
inline constexpr std::int64_t most_slab_bytes = std::int64_t{16} << 20;
/// Launches in one pass over memory.
inline constexpr std::size_t slab_depth = 24;

}  // namespace cpu

namespace gpu {

/// The host is idle while the device works.
inline constexpr Investment investment{5e-6, 4e12, 0, 0.005};

/// Launches in one pass over memory.
inline constexpr std::int64_t most_depth = 48;
/// A batch has up to this many pairs of passes, since only its last pass stores the older buffers,
inline constexpr std::size_t most_pairs = 4;
/// but fewer if it would be longer than this, since the device may be idle while the host fills it.
inline constexpr std::size_t long_batch = 96;
inline constexpr std::int64_t widest_halo = 64;
/// A work-group's size, and the registers that each of its work-items may fill with cells. Either way two
/// groups fit a compute unit with no spills, so that one computes while the other loads.
struct GroupSize {
    std::int64_t items;
    std::int64_t cell_registers;
    std::int64_t plane_registers;  ///< The same where the tile marches.
};
inline constexpr GroupSize group_sizes[] = {{128, 144, 176}, {256, 48, 72}};
/// Each cell also takes registers for its place, in the tiles at the borders.
inline constexpr std::int64_t most_cells = 48;
/// The most parts into which the planes are divided, for tiles to march through.
inline constexpr std::int64_t most_marches = 16;
/// A first trial waits for a run whose passes are at most this much slower for each cycle than the best.
inline constexpr double trial_slack = 2.5;
/// Operations in the body of the fused kernel's loop, which keeps its build to a second or two.
inline constexpr std::int64_t most_operations = 4000;

// What the choice of a tile takes one compute unit to do in a nanosecond, and fixed costs in nanoseconds.
inline constexpr double bytes_rate = 18;
inline constexpr double operations_rate = 130;
inline constexpr double local_accesses_rate = 50;
inline constexpr double launch_cost = 5000;
inline constexpr double barrier_cost = 60;

}  // namespace gpu

}  // namespace clary::runtime::fusion::limits
