#include "manifest/layout.hpp"

#include <array>
#include <cstdlib>

namespace clary::manifest {
namespace {

/// The channels of a pixel, the coordinates of a particle, or a 4 x 4 matrix.
constexpr std::int64_t longest_known = 16;
constexpr double fewest_elements = 1 << 15;

// A code has a field for each stride, from the last axis back, and then two for the last extents.
constexpr int most_strides = 8;
constexpr int most_extents = 2;
constexpr int field_bits = 6;
constexpr std::int64_t bias = longest_known + 1;  ///< Leaves zero for a number that is not known.
constexpr std::int64_t usual_fields = 1 + bias;

std::int64_t as_field(std::int64_t number, int position) {
    return std::abs(number) <= longest_known ? (number + bias) << field_bits * position : 0;
}

std::optional<std::int64_t> field_of(Layout layout, int position) {
    const std::int64_t field =
        (layout.code ^ usual_fields) >> field_bits * position & ((1 << field_bits) - 1);
    return field == 0 ? std::nullopt : std::optional(field - bias);
}

bool repays_a_build(std::span<const std::int64_t> shape) {
    double elements = 1;
    for (const std::int64_t extent : shape) elements *= static_cast<double>(extent);
    return elements >= fewest_elements && shape.size() <= most_strides;
}

}  // namespace

Layout Layout::of(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
    if (!repays_a_build(shape)) return {};
    std::int64_t fields = 0;
    const auto rank = static_cast<int>(shape.size());
    for (int back = 0; back < rank; ++back) {
        const int axis = rank - 1 - back;
        if (shape[axis] > 1 || back == 0) fields |= as_field(shape[axis] > 1 ? strides[axis] : 1, back);
        // The first axis counts things, so a short one is a coincidence. So is one before a long axis.
        if (axis > 0 && back < most_extents && shape.back() <= longest_known)
            fields |= as_field(shape[axis], most_strides + back);
    }
    return {fields ^ usual_fields};
}

Layout Layout::of_packed(std::span<const std::int64_t> shape) {
    if (!repays_a_build(shape)) return {};
    std::array<std::int64_t, most_strides> strides{};
    std::int64_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides[axis] = stride;
    return of(shape, strides);
}

std::optional<std::int64_t> Layout::stride(int axis, int rank) const {
    return rank - axis <= most_strides ? field_of(*this, rank - 1 - axis) : std::nullopt;
}

std::optional<std::int64_t> Layout::extent(int axis, int rank) const {
    return rank - axis <= most_extents ? field_of(*this, most_strides + rank - 1 - axis) : std::nullopt;
}

}  // namespace clary::manifest
