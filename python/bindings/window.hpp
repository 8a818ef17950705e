// Which elements of some memory an array shows.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace clary::bindings {

inline constexpr std::size_t max_view_rank = 16;

using Extents = std::span<const std::int64_t>;

/// The offset and the strides count elements.
struct Window {
    /// The whole of an array in C order.
    static Window packed(Extents extents) {
        Window window{.rank = extents.size()};
        std::int64_t stride = 1;
        for (std::size_t axis = window.rank; axis-- > 0; stride *= std::max<std::int64_t>(extents[axis], 1)) {
            window.shape[axis] = extents[axis];
            window.strides[axis] = stride;
        }
        return window;
    }

    Extents extents() const { return {shape.data(), rank}; }

    std::int64_t size() const {
        std::int64_t count = 1;
        for (const std::int64_t extent : extents()) count *= extent;
        return count;
    }

    /// Whether its elements lie side by side, in C order.
    bool is_packed() const {
        std::int64_t stride = 1;
        for (std::size_t axis = rank; axis-- > 0; stride *= std::max<std::int64_t>(shape[axis], 1)) {
            if (shape[axis] != 1 && strides[axis] != stride) return false;
        }
        return true;
    }

    /// The lowest and the highest position of an element, if there are any.
    std::pair<std::int64_t, std::int64_t> bounds() const {
        std::pair ends{offset, offset};
        for (std::size_t axis = 0; axis < rank; ++axis)
            (strides[axis] < 0 ? ends.first : ends.second) += (shape[axis] - 1) * strides[axis];
        return ends;
    }

    /// Whether both show the same elements in the same places.
    bool operator==(const Window& other) const {
        if (offset != other.offset || !std::ranges::equal(extents(), other.extents())) return false;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
        }
        return true;
    }

    void append(std::int64_t extent, std::int64_t stride) {
        shape.at(rank) = extent;
        strides[rank++] = stride;
    }

    std::int64_t offset = 0;
    std::size_t rank = 0;
    std::array<std::int64_t, max_view_rank> shape{};
    std::array<std::int64_t, max_view_rank> strides{};
};

}  // namespace clary::bindings
