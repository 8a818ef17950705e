// Which cells each launch of a cycle reads and writes. A cycle that gets this far cannot fault, and has no
// race between its points, so its result depends only on the order of its launches at each cell.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "runtime/fusion/layout.hpp"

namespace clary::runtime::fusion {

/// One component of one array: a value for each cell.
struct Field {
    bool operator==(const Field&) const = default;

    int array = 0;
    std::int64_t component = 0;
};

/// Which point reaches a cell. Its id along an axis is `cell[dimension] - shift`, or with no dimension
/// `shift`.
struct Placement {
    Point point_of(const Point& cell) const;

    bool operator==(const Placement&) const = default;

    std::array<int, 3> dimensions{-1, -1, -1};
    Point shifts{};
};

/// What one load or store of a field does in one piece of the grid.
struct Touch {
    int node = 0;
    int field = 0;
    bool writes = false;
    Box cells;
    Placement placement;
};

struct LaunchFlow {
    const Touch* find(std::size_t piece, int node) const;

    std::vector<Piece> pieces;
    std::vector<std::vector<Touch>> touches;  ///< By piece, in the order of the nodes.
};

struct Dataflow {
    std::size_t element_size(int field) const { return layout.arrays[fields[field].array].span.element_size; }

    Cycle cycle;
    Layout layout;
    std::vector<Field> fields;
    std::vector<LaunchFlow> launches;
};

/// Throws a Refusal.
Dataflow find_dataflow(const Cycle& cycle);

/// Of all the views that the launches load or store, each once.
std::int64_t bytes_in_use(std::span<const CycleLaunch> launches);

}  // namespace clary::runtime::fusion
