// The thresholds by which schedules are chosen. They change speed alone, never a result.
//
// A size is in IR nodes. A name in brackets is a kernel of benchmarks/kernels.py or benchmarks/idioms.py on
// which a change shows. What counts as a short loop is in analysis/trips.cpp, since analyses ask that too.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace clary::passes::limits {

using Group = std::array<int, 3>;

// These keep builds short. See benchmarks/builds.py.

/// A larger kernel gets only its general variant, so that it builds once and not three times.
inline constexpr std::size_t largest_proved = 20000;
/// Past this, a body keeps a device busy as it is, and widening it only slows the build.
inline constexpr std::size_t largest_widened = 4000;
/// A wide variant may cost this many times as much to build as the code for one point,
inline constexpr std::size_t build_cost_factor = 4;
/// and this much more, which PoCL compiles in most of a second.
inline constexpr std::size_t spare_build_cost = 4000;
/// Scaling back halves the lanes down to this, and then gives up on them.
inline constexpr int fewest_scaled_lanes = 4;

// The shape of a tile.

/// OpenCL's longest vector.
inline constexpr int most_lanes = 16;
/// The most that tuning tries, or may ask for.
inline constexpr int most_rows = 8;
/// Tuning tries several rows only with this many lanes, which keeps its list short.
inline constexpr int lanes_for_timed_rows = 4;
/// An axis this short is one of channels. A tile takes it whole, and its lanes run along the next.
inline constexpr int most_channels = 4;
/// A flat grid is folded into rows only if they can hold a tile.
inline constexpr int shortest_folded_row = most_lanes;
/// Each row of a tile repeats the body, so only a body below this size gets several.
inline constexpr std::size_t size_for_rows = largest_widened / 4;
/// A body below this size waits for memory and not for arithmetic, and leaves registers for many points.
inline constexpr std::size_t small_body = 200;
/// A point that loads this many neighbours, a 3 x 3 window, shares most with the next row (convolution).
inline constexpr int filter_loads = 9;

/// One that loads this many, in a grid of three axes, is taken to reach into the next planes.
inline constexpr int solid_stencil_loads = 6;

/// In scalar operations: what it costs to put one more element into a lane or take it out (sparse_product),
/// and a function such as exp.
inline constexpr double operations_of_a_gather = 2.5;
inline constexpr double operations_of_a_call = 10;

// The order of the axes.

/// What an access adds to an axis's claim to come first, by analysis::Stride. A far one counts against it.
inline constexpr std::array stride_worth{0.0, 1.0, 0.5, 0.25, -1.0};
/// A scattered store costs more than a scattered load (transpose).
inline constexpr double store_weight = 1.5;
/// A long loop is taken to make 2^3 trips, and nests count only so deep.
inline constexpr int log_trips = 3;
inline constexpr int deepest_weighed_loop = 4;

// The guess at a launch's work, by which updates go to copies of their arrays (benchmarks/updates.py).

/// What stands in a branch is taken to run once in this many times.
inline constexpr int branch_odds = 8;
/// A function such as exp counts as this many operations.
inline constexpr int nodes_for_a_call = 40;

namespace cpu {

/// The usual lanes are the device's own within these: those of 128-bit and of 256-bit registers of floats.
inline constexpr int fewest_lanes = 4;
inline constexpr int usual_lanes = 8;
/// In a loop with strided loads, each lane needs a register for its address (matrix_vector).
inline constexpr int strided_lanes = 4;
/// Two registers' worth hides the latency of a loop's arithmetic (nbody).
inline constexpr int registers_in_loops = 2;
/// Rows that share a loop's loads (matmul), or those of a window (convolution).
inline constexpr int sharing_rows = 4;
inline constexpr int filter_rows = 2;
/// Elements up to this size, and the sums of a few, fill sixteen lanes of any vector unit (life).
inline constexpr std::size_t narrow_bytes = 2;
/// Each line of the cache that a column brings in is used before its neighbours can evict it (transpose).
inline constexpr int transposed_lanes = 4;
inline constexpr int transposed_rows = 8;
/// The side of a work-item's square in a transpose, so that the lines it reads and writes stay in the cache.
inline constexpr int block_side = 64;
/// Enough work-items to even out the cores' loads.
inline constexpr int items_per_core = 32;
/// A work-item takes rows up to this many points, which hides the cost of starting it,
inline constexpr int band_points = 1 << 14;
/// and no more than this of one row, so that a long row is still shared out, and a slab of it fits the cache.
inline constexpr int longest_run = 1 << 15;
/// A 3-D stencil takes a strip of about this many points through the planes, so that the second-level cache
/// holds what the next planes load again (seismic_wave). A strip with fewer rows would be mostly halo.
inline constexpr int marching_points = 1 << 12;
inline constexpr int fewest_marching_rows = 16;
/// It gets this many times its share of the planes, since the first few find nothing in the cache.
inline constexpr int marching_share = 2;
/// A work-item is already a core's loop.
inline constexpr Group group{1, 1, 1};

/// Times, in operations, of which a core does about four in a nanosecond: an update of a copy, an atomic,
/// clearing and merging a byte of a copy, and waiting for the other cores to start.
inline constexpr int plain_update_cost = 4;
inline constexpr int atomic_cost = 32;
inline constexpr int copied_byte_cost = 1;
inline constexpr int second_core_cost = 60000;
/// For the copies of all the cores. Past this, fewer cores get one.
inline constexpr std::int64_t most_scratch_bytes = std::int64_t{1} << 30;
/// Copies and locks do not share lines of the cache, or pairs of them.
inline constexpr int copy_alignment = 128;
/// Copies are merged in up to this many stripes, of at least so many elements, each under a lock of its own.
inline constexpr int stripes = 64;
inline constexpr int shortest_stripe = 2048;

}  // namespace cpu

namespace gpu {

/// The widest load or store that is one instruction (saxpy).
inline constexpr std::size_t access_bytes = 16;
/// The work-items that run in step on NVIDIA's devices.
inline constexpr int warp = 32;
/// For a body that is not small, whose copies would run out of registers.
inline constexpr int lanes_of_large_body = 4;
/// For rows that share loads (matmul, convolution), or a transpose, whose columns then fill a wide access.
inline constexpr int rows = 4;
/// A small body whose rows share a loop's loads has its lanes doubled up to this (matmul).
inline constexpr int most_sharing_lanes = 8;
/// A point with more stores, as in a lattice Boltzmann step, keeps enough under way with two lanes.
inline constexpr int many_stores = 8;
/// The loads and stores of a tile's points, past which it runs out of registers (colour_blur).
inline constexpr int most_accesses = 256;
/// Trips of a loop along a row that share one access, since four floats fill it (matrix_vector).
inline constexpr int unroll = 4;
/// Elements of fewer bytes gain from a tile even where their stores cannot be joined (conditional_store).
inline constexpr std::size_t word_bytes = 4;
/// Long work-items fill a compute unit only if it gets this many tiles: of one row, and of several.
inline constexpr int row_tiles_per_unit = 128;
inline constexpr int block_tiles_per_unit = 32;
/// Groups that loop over the grid: their size, and as many as a compute unit holds at once.
inline constexpr int looping_group = 256;
inline constexpr int looping_groups_per_unit = 8;
/// Past this size, their body takes one point at a time.
inline constexpr std::size_t largest_wide_loop = 3 * small_body;
/// A row that has a total gets few enough work-items for each to make this many trips along it.
inline constexpr int trips_along_row = 8;
/// The local copies of one array, and of all. More would leave a compute unit room for too few groups.
inline constexpr std::size_t local_copy_bytes = std::size_t{16} << 10;
inline constexpr std::size_t all_local_copies_bytes = std::size_t{24} << 10;
/// With fewer for each element of a group's copies, clearing and merging them outweighs what they save.
inline constexpr int updates_per_local_element = 2;

/// The work-groups. `benchmarks/kernels.py --tune` times them against the others.
inline constexpr Group line_group{256, 1, 1};
inline constexpr Group plane_group{32, 8, 1};
/// For tiles of a body that is not small, whose registers leave room for few groups (shallow_water).
inline constexpr Group half_plane_group{32, 4, 1};
inline constexpr Group rows_group{16, 8, 1};
inline constexpr Group column_group{64, 4, 1};
inline constexpr Group solid_group{16, 1, 8};
inline constexpr Group transposed_group{16, 16, 1};

}  // namespace gpu

// Teams. benchmarks/teams.py shows all of these.
namespace teams {

/// The guess for a loop that nothing bounds.
inline constexpr int unknown_trips = 8;
/// The lines of the cache that an access touches in a run of work-items, by analysis::Pace.
inline constexpr std::array lines_by_pace{0.0, 1.0, 8.0};
/// A GPU's neighbouring teams share those of a table that every point reads (mixture_weights).
inline constexpr double lines_of_a_table = 2;
/// A shorter loop leaves most of a team idle.
inline constexpr int fewest_trips = 12;
/// With fewer, a point's atomics cost more than its loops, and are better combined with other points'.
inline constexpr int trips_for_an_atomic = 256;
/// With fewer, a launch of a few points is over as soon as it starts.
inline constexpr int fewest_trips_of_few = 32;

/// A GPU's group, which holds whole teams, and the smallest team.
inline constexpr int group = 256;
inline constexpr int smallest = 4;
inline constexpr std::array timed_sizes{4, 8, 16, 32, 64, 128, 256};
/// A member's trips at once: four loads under way hide the latency of memory, and fill a wide access.
inline constexpr int trips_at_once = 4;
inline constexpr std::size_t largest_repeated_trip = 150;
/// With more trips for each member, the rows in hand outgrow the cache. With fewer, merging costs too much.
inline constexpr int trips_per_member = 16;
/// The cache serves rows up to these lengths that are only read, and in order, as well without a team.
inline constexpr int fewest_aligned_loads = 32;
inline constexpr int fewest_loads = 48;
/// Where points are few, teams grow until a compute unit has this many work-items.
inline constexpr int items_per_unit = 1024;

inline constexpr std::array timed_lanes{4, 8, 16};
/// On a CPU, the operations on floats that pay for filling a vector with one scattered access.
inline constexpr int arithmetic_per_gather = 5;
/// A loop whose trip costs less to build has a copy for its last vector, which spares the others a mask.
inline constexpr std::size_t largest_copied_pass = 80;
/// Lanes across points beat a team on a short loop that does little more than sum a row, or find its extreme.
inline constexpr int fewest_light_sums = 32;
inline constexpr int fewest_light_extremes = 64;
/// Without vectors, this many partial results hide the latency of an addition.
inline constexpr int scalar_lanes = 4;
/// On shorter rows of uneven length, the mispredicted end of a second loop costs more (page_rank).
inline constexpr int fewest_scalar_trips = 24;
/// The code outside the loops loses its vectors, so it must be the smaller part.
inline constexpr int least_share_in_lanes = 2;
/// So few points cannot fill the lanes of each core.
inline constexpr int few_points_per_core = 15;

}  // namespace teams

// Tiled products. benchmarks/products.py shows all of these.
namespace products {

/// The points outside the box run one at a time on few work-items, so there may be only so many.
inline constexpr int edge_points_per_point = 3;

/// With fewer, the other families are as fast wherever they load along rows.
inline constexpr int fewest_trips = 32;

/// A GPU's tile. Each pair is of columns and rows. A group copies whole trips at once, so `depth` is a
/// multiple of four times its work-items over either side.
struct GroupTile {
    std::array<int, 2> points{};  ///< Of a work-item.
    std::array<int, 2> items{};   ///< Of the group.
    int depth = 0;                ///< The trips between two barriers.
    int least_owned = 0;          ///< The percentage of the tiles' points that must not be overlap.
    int least_groups = 0;         ///< For each hundred compute units.
};
/// Of each side, the first that suits a kernel is taken.
inline constexpr GroupTile group_tiles[] = {
    {{8, 8}, {16, 16}, 16, 80, 150}, {{8, 8}, {16, 16}, 8, 80, 150}, {{8, 8}, {16, 8}, 8, 80, 400},
    {{4, 4}, {16, 16}, 16, 70, 100}, {{4, 8}, {16, 8}, 8, 70, 100},  {{4, 4}, {8, 8}, 16, 60, 0},
    {{4, 4}, {8, 8}, 8, 60, 0},
};
inline constexpr std::array sides{32, 64, 128};
/// A group's registers for the variables of its points, and its local memory. Two such share a compute unit.
inline constexpr std::size_t group_registers = 16 << 10;
inline constexpr std::size_t group_bytes = 33 << 10;
/// All those of a compute unit. NVIDIA's compiler does not know the group, and would take a few too many for
/// two.
inline constexpr int unit_registers = 64 << 10;
/// Half of what a work-item can have.
inline constexpr std::size_t item_registers = 128;
/// Few work-items run the code around the loop, so each trip makes up for only this much of its build cost.
inline constexpr std::size_t cost_per_trip = 2;
/// The work-items of a warp along a row.
inline constexpr int warp_columns = 8;
/// The build cost of one trip for all of a work-item's points, and of a loop that is written out.
inline constexpr std::size_t largest_step = 8000;
inline constexpr std::size_t largest_written_out = 8000;

/// On a CPU, the totals get this many of the sixteen vector registers: in a multiply-add, and in any other
/// loop.
inline constexpr int registers_of_sums = 12;
inline constexpr int registers_of_others = 8;
inline constexpr std::array timed_rows{2, 4, 6, 8};
/// The build cost of one trip for all the rows of a tile, and the panels that it may read.
inline constexpr std::size_t largest_vector_step = 1000;
inline constexpr std::size_t most_operands = 16;
/// A block's width. Its panels and the variables of its points are sized to share a second-level cache.
inline constexpr int block_columns = 256;
inline constexpr int panel_bytes = 192 << 10;
inline constexpr int slot_bytes = 256 << 10;
/// Enough to even out the cores' loads. More would pack the same operands more often.
inline constexpr int blocks_per_core = 2;
/// With fewer, packing costs more than it saves, unless the loop would otherwise load with a stride.
inline constexpr int fewest_rows = 24;
inline constexpr int fewest_strided_trips = 8;

}  // namespace products

}  // namespace clary::passes::limits
