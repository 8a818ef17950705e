// Deals the points of the user's grid to work-items.
#pragma once

#include "transpiler/passes/ranges/ranges.hpp"
#include "transpiler/passes/schedule/variant.hpp"

namespace clary::passes {

struct WorkMapping {
    /// Points computed at once along the variant's first and second axes.
    int lanes = 1;
    int rows = 1;
    int phase = 0;  ///< Wide points start at this remainder of `lanes`, where that aligns their accesses.
    Box box;        ///< Where `wide` is valid.
    /// Computes lanes x rows points from the one that the ids name. Empty if there is only the edge code.
    ir::Block wide;
    ir::Block edge;        ///< Computes any one point.
    bool blocked = false;  ///< Whether a CPU should work in square tiles, because some access is transposed.
    bool repeatable = false;  ///< Whether computing a point twice is harmless, if no arguments overlap.
    std::array<int, 3> group{};
    bool spreads = false;  ///< Whether a GPU's groups shrink until each compute unit has one.
    /// Run once by each work-item, around all its points. With these, a GPU's work-items are few and long.
    ir::Block before;
    ir::Block after;
};

/// For GPUs: a work-item takes one tile of the box, or one point outside it. Both set the variant's body,
/// items and group.
void map_to_tiles(Variant& variant, WorkMapping mapping);
/// For CPUs: a work-item loops over long runs of points.
void map_to_runs(Variant& variant, WorkMapping mapping);

}  // namespace clary::passes
