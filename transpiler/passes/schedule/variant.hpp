// A kernel on its way to becoming one C function.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

struct Remark {
    base::Location location;
    std::string text;
    bool is_about_combining = false;
};

/// The work that one work-item does at once.
struct Tile {
    int lanes = 1;                ///< Neighbouring points along the first axis.
    int rows = 1;                 ///< The same along the second.
    int unroll = 1;               ///< Trips of an inner loop that share wide loads.
    bool has_whole_rows = false;  ///< Whether even one point's accesses are merged, along its own short rows.

    int points() const { return lanes * rows; }
    bool is_wide() const { return points() * unroll > 1 || has_whole_rows; }
};

struct Variant {
    std::string label;  ///< Tells its C function from those of the kernel's other variants.
    std::string schedule;
    std::vector<Remark> remarks;
    ir::Block body;
    ir::Formula formula;
    ir::StepIndex precondition = 0;
    std::array<ir::StepIndex, 3> items{};
    std::array<ir::StepIndex, 3> group{};
    std::array<int, 3> axes{0, 1, 2};
    int rank = 3;              ///< The grid has size 1 along the later of `axes`.
    bool needs_group = false;  ///< As in the manifest.
    bool restrict_pointers = false;
    bool wants_512_bits = false;  ///< On a CPU with such registers, Clang uses half of each unless told.
    manifest::Window window;
    int register_limit = 0;  ///< For each work-item, where the driver takes such a hint.

    // What its family tells `explain`.
    Tile tile;
    std::array<int, 3> planned_group{};
    std::size_t access_bytes = 0;  ///< Of the widest access that was merged from several.
    bool has_edges = false;        ///< Whether the points at the boundaries run code of their own.
    bool alternates = false;       ///< Whether only every other point of the tile has a lane.
    std::string combining;         ///< What it does about shared updates.
};

}  // namespace clary::passes
