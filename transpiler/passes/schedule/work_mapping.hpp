// Maps the points of the user's grid to work-items.
#pragma once

#include "transpiler/passes/ranges/precondition.hpp"
#include "transpiler/passes/schedule/variant.hpp"

namespace clary::passes {

struct WorkMapping {
    int phase = 0;  ///< Tiles start at this remainder of their lanes, where that aligns their accesses.
    Box box;        ///< Where `wide` is valid.
    /// Computes the variant's tile from the point that the ids name. Empty if there is only the edge code.
    ir::Block wide;
    ir::Block edge;        ///< Computes any one point.
    bool blocked = false;  ///< Whether a CPU should work in square tiles, because some access is transposed.
    /// Whether its outer loop should go along the second axis, which is then the slowest in memory.
    bool marches = false;
    /// Whether a row's last tile may overlap the one before, which leaves no points over.
    enum class Overlap : std::uint8_t { Never, IfDisjoint, Always } overlap = Overlap::Never;
    std::array<int, 3> group{};
    bool spreads = false;  ///< Whether a GPU's groups shrink until each compute unit has one.
};

/// For GPUs: a work-item takes one tile of the box, or one point outside it. Both set the variant's body,
/// items and group.
void map_to_tiles(Variant& variant, WorkMapping mapping);
/// For CPUs: a work-item loops over long runs of points.
void map_to_runs(Variant& variant, WorkMapping mapping);

}  // namespace clary::passes
