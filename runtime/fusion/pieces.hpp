// Cuts a launch's grid into boxes in which its boundary tests have one outcome, and its indices one formula.
//
// It runs the stencil on whole boxes of points, with each integer as a linear function of the ids. Where a
// comparison, a clamp or a modulo goes different ways within a box, it cuts the box there and starts again.
// So the result is exact, however a boundary is spelt.
#pragma once

#include <optional>
#include <vector>

#include "runtime/fusion/cycle.hpp"

namespace clary::runtime::fusion {

struct Linear {
    std::int64_t at(const Point& point) const {
        return constant + factors[0] * point[0] + factors[1] * point[1] + factors[2] * point[2];
    }

    bool operator==(const Linear&) const = default;

    std::int64_t constant = 0;
    Point factors{};
};

struct Piece {
    /// Whether a bool is known to be false.
    bool rules_out(int node) const { return values[node] == Linear{}; }

    Box points;
    /// By node. None for what is no integer or bool, depends on data, or follows no such rule.
    std::vector<std::optional<Linear>> values;
};

/// The least and the greatest value. Each of a piece's values fits in 64 bits, as does each of its terms.
std::pair<std::int64_t, std::int64_t> range_of(const Linear& value, const Box& points);

/// The same launch with an axis of its grid folded into rows where it divides an id, as in `i // n` and `i %
/// n`.
CycleLaunch folded(const CycleLaunch& given);

/// What holds of these nodes on the whole grid. They are in order, and nothing is known of the others.
Piece run_uncut(const CycleLaunch& launch, const std::vector<int>& nodes);

/// They cover the grid.
std::vector<Piece> cut_into_pieces(const CycleLaunch& launch);

}  // namespace clary::runtime::fusion
