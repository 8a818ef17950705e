// Boxes of grid points, or of an array's cells.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace clary::runtime::fusion {

using Point = std::array<std::int64_t, 3>;

/// Both ends are included.
struct Box {
    std::int64_t side(int axis) const { return high[axis] - low[axis] + 1; }
    std::int64_t volume() const { return side(0) * side(1) * side(2); }

    bool operator==(const Box&) const = default;

    Point low{};
    Point high{};
};

inline Box box_of(const Point& sizes) {
    return {{}, {sizes[0] - 1, sizes[1] - 1, sizes[2] - 1}};
}

inline std::int64_t volume_of(const Point& sizes) {
    return sizes[0] * sizes[1] * sizes[2];
}

std::optional<Box> intersection(const Box& a, const Box& b);

/// What `boxes` hold and `holes` do not, in disjoint boxes.
std::vector<Box> difference(const std::vector<Box>& boxes, std::vector<Box> holes);

/// The parts of a box that may reach past the ends of these extents, and goes on at the other ends.
std::vector<Box> on_circles(const Box& box, const Point& extents);

/// Joins the boxes that share a whole face.
void merge(std::vector<Box>& boxes);

/// As in Python, for a positive divisor.
inline std::int64_t floor_divide(std::int64_t a, std::int64_t b) {
    return a / b - (a % b < 0 ? 1 : 0);
}

inline std::int64_t modulo(std::int64_t a, std::int64_t b) {
    return a - floor_divide(a, b) * b;
}

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) {
    return floor_divide(a + b - 1, b);
}

/// The shortest way to move by `distance` on a circle.
inline std::int64_t nearest(std::int64_t distance, std::int64_t circle) {
    return modulo(distance + circle / 2, circle) - circle / 2;
}

}  // namespace clary::runtime::fusion
