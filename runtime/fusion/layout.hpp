// The arrays that a cycle writes, and where their elements lie in space.
//
// The axes along which a kernel's points move through an array are its dimensions, the fastest first. A place
// along all of them is a cell. An array may have several elements in each cell, such as the nine of
// `f[k, y, x]`, which are told apart by their component: their offset from the cell's first element.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/fusion/cycle.hpp"
#include "runtime/fusion/pieces.hpp"

namespace clary::runtime::fusion {

/// The elements from the first to the last of a view.
struct Span {
    int buffer = 0;
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::size_t element_size = 0;
    std::string type;  ///< Of an element, in C.

    std::int64_t bytes() const { return (last - first + 1) * static_cast<std::int64_t>(element_size); }
    bool operator==(const Span&) const = default;
};

/// Of the parameter that a node loads or stores.
Span span_of(const CycleLaunch& launch, int node);

struct Array {
    struct Axis {
        std::int64_t extent = 1;
        std::int64_t stride = 1;
        int dimension = -1;  ///< Negative if it picks a component.
    };

    struct Element {
        Point cell{};
        std::int64_t component = 0;
    };

    /// Of an index from the start of the buffer. Nothing if the array has no such element.
    std::optional<Element> locate(std::int64_t index) const;

    Span span;
    std::vector<Axis> axes;  ///< The longest stride first.
    int rank = 0;
    Point extents{1, 1, 1};  ///< By dimension.
    Point strides{};
};

struct Layout {
    std::vector<Array> arrays;
    /// By launch and node: the array that it loads or stores. Negative if the cycle only reads that memory.
    std::vector<std::vector<int>> array_of;
    int rank = 0;
    Point extents{1, 1, 1};  ///< The greatest of any array.
};

inline bool is_access(const manifest::Node& node) {
    return node.op == manifest::NodeOp::Load || node.op == manifest::NodeOp::Store;
}

Layout find_layout(const Cycle& cycle, const std::vector<std::vector<Piece>>& pieces);

}  // namespace clary::runtime::fusion
