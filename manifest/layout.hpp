// What a build may know of how an array lies in memory: its short strides, and the length of its short rows.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace clary::manifest {

/// Equal for arrays that the same code suits. A wrong one costs speed alone, since variants test what they
/// use.
struct Layout {
    /// Zero stands for a contiguous last axis and nothing else.
    std::int64_t code = 0;

    /// Strides are in elements. A small array gets the code zero: it would not repay a build of its own.
    static Layout of(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides);
    static Layout of_packed(std::span<const std::int64_t> shape);

    std::optional<std::int64_t> stride(int axis, int rank) const;
    std::optional<std::int64_t> extent(int axis, int rank) const;
};

}  // namespace clary::manifest
