// Overlapped tiling, for GPUs. A work-group loads a tile of cells into its registers, runs many launches on
// it, and stores the middle. The rim that has gone stale by then, the halo, is other groups' middle. Each
// work-item holds a patch of the tile, and trades the cells on its edges through local memory.
#pragma once

#include <set>
#include <utility>
#include <vector>

#include "runtime/fusion/gather.hpp"

namespace clary::runtime::fusion {

struct GpuShape {
    std::int64_t compute_units = 1;
    std::int64_t largest_group = 1;
    std::int64_t local_bytes = 0;
};

/// A copy of an array starts at the same remainder of this many elements, which keeps its vectors aligned.
inline constexpr std::int64_t array_alignment = 4;

/// How a pass of some cycles lays its tiles over the arrays.
struct Pass {
    Point halo{};           ///< On the low side.
    Point middle{1, 1, 1};  ///< Its sides, and so the distance between tiles.
    std::int64_t tiles = 0;
    double time = 0;  ///< An estimate, in nanoseconds.
};

struct Tiling {
    /// The cycles of each pass of a run. There is an even number of passes, and cycles may be left over.
    std::vector<std::size_t> split(std::size_t cycles) const;
    /// Of the shortest pass that takes at most `slack` times as long for each cycle as the best one.
    std::size_t fewest_cycles(double slack) const;

    Point patch{1, 1, 1};
    Point group{1, 1, 1};
    bool marches = false;         ///< See pipeline.hpp. Then only passes of `best_cycles` can run.
    std::vector<Pass> passes;     ///< For one cycle, for two, and so on.
    std::size_t best_cycles = 0;  ///< Of the pass that is the fastest for each cycle.
    /// By field: whether the bulk overwrites it before anything reads it, so that only a last pass stores it.
    std::vector<bool> is_overwritten;
};

/// The cells of a patch, as fields and places in it, that other work-items read in these parts.
using SharedCells = std::set<std::pair<int, Point>>;
SharedCells shared_cells(const std::vector<Part>& parts, const Point& patch);

/// In the order of memory.
std::vector<Point> cells_of_patch(const Point& patch);

/// The one that is likely to be the fastest. Throws a Refusal.
Tiling choose_tiling(const Dataflow& flow, const std::vector<Gather>& gathers, const GpuShape& gpu);

}  // namespace clary::runtime::fusion
