// Which elements of its arrays a kernel touches, as seen from the grid point that it computes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

enum class Use : std::uint8_t {
    Read,
    Write,
    Update,  ///< A write of an element that the same point has read, as in `a[i] += 1`.
    Atomic,
};

/// Steps along one axis of the grid, both ends included.
struct OffsetRange {
    std::int64_t low = 0;
    std::int64_t high = 0;

    bool operator==(const OffsetRange&) const = default;
};

/// The elements at `sum((id[axis] + offset[axis]) * strides[axis]) + rest`. So `a[y, x + 1]` has the array's
/// own strides and the offsets (0, 1), and `p[y * n + x - n]` has the strides (n, 1) and the offsets (-1, 0).
/// Offsets can be compared only between regions with the same strides and rest.
struct Region {
    std::array<ir::ExprPtr, 3> strides;  ///< These and `rest` are made of the numbers of a launch.
    std::array<OffsetRange, 3> offsets;  ///< More than one where a loop of fixed length moves the index.
    ir::ExprPtr rest;
    /// The formula fails for a point whose index is negative, and so counts from the end, or overflows 32
    /// bits.
    bool may_wrap = false;
};

/// Something that a point may do, if it takes the branches on the way.
struct Touch {
    Use use = Use::Read;
    /// None if it may be any element: the index comes from data or from a loop of unknown length, is not
    /// linear in the ids, or is applied to a pointer that cannot be followed.
    std::optional<Region> region;
};

struct Footprint {
    int parameter = 0;
    std::vector<Touch> touches;  ///< No two are the same.

    bool reads() const;
    bool writes() const;
};

/// One for each array or pointer parameter of a kernel that has no calls, in their order.
std::vector<Footprint> find_footprints(const ir::Kernel& kernel);

/// A line for each touch, such as "p: reads (-1, 0) with strides (n, 1)".
std::string to_text(const std::vector<Footprint>& footprints, const ir::Kernel& kernel);

}  // namespace clary::analysis
