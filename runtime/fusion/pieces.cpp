#include "runtime/fusion/pieces.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

namespace clary::runtime::fusion {
namespace {

using Known = std::optional<Linear>;
using manifest::NodeOp;

/// A 3-D stencil of radius 4 with clamped borders has 729.
constexpr std::size_t most_pieces = 1500;
constexpr std::int64_t thickest_border = 4;
/// Terms stay below this, so that no sum of a few of them overflows.
constexpr double largest_term = 0x1p58;

/// Shorter rows are more likely a pattern, such as that of `i % 2`, than an axis.
constexpr std::int64_t shortest_fold = 8;

/// Nothing unless the operation divides all the points by one positive number.
std::optional<std::int64_t> divisor_of(NodeOp op, const Linear& operand, const Box& points) {
    const auto [low, high] = range_of(operand, points);
    if (op < NodeOp::Divide || op > NodeOp::BitAnd || low != high || low < 0) return std::nullopt;
    if (op == NodeOp::BitAnd) return (low & (low + 1)) == 0 ? std::optional(low + 1) : std::nullopt;
    return low > 0 ? std::optional(low) : std::nullopt;
}

class BoxRunner {
public:
    BoxRunner(const CycleLaunch& launch, const Box& points)
        : launch_(launch), piece_{points, std::vector<Known>(launch.nodes().size())} {}

    /// Nothing if the box has to be cut first.
    std::optional<Piece> run() {
        for (std::size_t node = 0; node < piece_.values.size(); ++node) {
            piece_.values[node] = evaluate(node);
            if (cut_axis_ >= 0) return std::nullopt;
        }
        cut_thin_border();
        return cut_axis_ < 0 ? std::optional(std::move(piece_)) : std::nullopt;
    }

    Piece run_uncut(const std::vector<int>& nodes) {
        for (const int node : nodes) piece_.values[node] = evaluate(node);
        return std::move(piece_);
    }

    std::pair<Box, Box> halves() const {
        std::pair both{piece_.points, piece_.points};
        both.first.high[cut_axis_] = cut_before_ - 1;
        both.second.low[cut_axis_] = cut_before_;
        return both;
    }

private:
    /// At a clamped or a mirrored border, each layer of points reads at a distance of its own.
    void cut_thin_border() {
        const Box& box = piece_.points;
        for (int axis = 0; axis < 3 && cut_axis_ < 0; ++axis) {
            const auto stands_or_turns = [&](const manifest::Node& node) {
                if (node.op != NodeOp::Load || piece_.rules_out(node.operands[0])) return false;
                const Known& index = piece_.values[node.operands[1]];
                return index && index->factors[axis] <= 0;
            };
            const bool is_thin = box.side(axis) > 1 && box.side(axis) <= thickest_border &&
                                 box.side(axis) < launch_.grid[axis] / 2;
            if (!is_thin || std::ranges::none_of(launch_.nodes(), stands_or_turns)) continue;
            cut_axis_ = axis;
            cut_before_ = box.low[axis] + 1;
        }
    }

    static Known of(std::optional<bool> truth) {
        return truth ? Known(Linear{*truth ? 1 : 0}) : std::nullopt;
    }

    std::optional<std::int64_t> constant_of(const Linear& value) const {
        const auto [low, high] = range_of(value, piece_.points);
        return low == high ? std::optional(low) : std::nullopt;
    }

    /// a + b * factor
    Known combine(Linear a, const Linear& b, std::int64_t factor) const {
        const auto grow = [&](std::int64_t& term, std::int64_t more, std::int64_t reach) {
            const double size = std::abs(static_cast<double>(term)) +
                                std::abs(static_cast<double>(more) * static_cast<double>(factor));
            if (size * static_cast<double>(reach) >= largest_term) return false;
            term += more * factor;
            return true;
        };
        bool fits = grow(a.constant, b.constant, 1);
        for (int axis = 0; axis < 3; ++axis)
            fits = fits && grow(a.factors[axis], b.factors[axis], launch_.grid[axis]);
        return fits ? Known(a) : std::nullopt;
    }

    /// Nothing if it differs between the points. It asks for a cut if a few would settle that.
    std::optional<bool> is_below(const Linear& a, const Linear& b) {
        const Known difference = combine(a, b, -1);
        if (!difference) return std::nullopt;
        const Box& box = piece_.points;
        const auto [low, high] = range_of(*difference, box);
        if (high < 0 || low >= 0) return high < 0;
        int axis = 0;
        const auto steepness = [&](int along) {
            return box.side(along) > 1 ? std::abs(difference->factors[along]) : 0;
        };
        for (int other = 1; other < 3; ++other) axis = steepness(other) > steepness(axis) ? other : axis;
        const std::int64_t step = steepness(axis), across = high - low - step * (box.side(axis) - 1);
        if (across > 2 * step) return std::nullopt;  // A slanted border.
        // The layers that are all negative come first, or else the first layer is cut off.
        const std::int64_t layers =
            std::clamp<std::int64_t>(divide_up(-(low + across), step), 1, box.side(axis) - 1);
        if (cut_axis_ < 0) {
            cut_axis_ = axis;
            cut_before_ =
                difference->factors[axis] > 0 ? box.low[axis] + layers : box.high[axis] + 1 - layers;
        }
        return std::nullopt;
    }

    std::optional<std::int64_t> quotient(const Linear& value, std::int64_t divisor) {
        const auto [low, high] = range_of(value, piece_.points);
        const std::int64_t first = floor_divide(low, divisor), last = floor_divide(high, divisor);
        if (first == last) return first;
        if (last - first <= 2) is_below(value, {last * divisor});
        return std::nullopt;
    }

    Known divided(NodeOp op, const Linear& a, const Linear& b) {
        const std::optional<std::int64_t> divisor = divisor_of(op, b, piece_.points);
        const bool truncates = op == NodeOp::Divide || op == NodeOp::Remainder;
        if (!divisor || (truncates && is_below(a, {}) != false)) return std::nullopt;
        Linear whole, rest = a;
        for (int axis = 0; axis < 3; ++axis) {
            if (a.factors[axis] % *divisor == 0)
                whole.factors[axis] = std::exchange(rest.factors[axis], 0) / *divisor;
        }
        const std::optional<std::int64_t> times = quotient(rest, *divisor);
        if (!times) return std::nullopt;
        whole.constant = *times;
        return op == NodeOp::Divide || op == NodeOp::FloorDivide ? whole : combine(rest, {*divisor}, -*times);
    }

    /// What the type keeps of the value.
    Known wrapped(const Known& value, manifest::Scalar scalar) {
        if (!value) return std::nullopt;
        if (scalar == manifest::Scalar::Bool) return negation(equal(*value, {}));
        if (scalar == manifest::Scalar::Int64) return value;
        if (scalar == manifest::Scalar::UInt64) return is_below(*value, {}) == false ? value : std::nullopt;
        const std::int64_t count = std::int64_t{1} << (8 * size_of(scalar));
        const Known from_zero = combine(*value, {count / 2}, scalar < manifest::Scalar::UInt8 ? 1 : 0);
        const std::optional<std::int64_t> turns = from_zero ? quotient(*from_zero, count) : std::nullopt;
        return turns ? combine(*value, {count}, -*turns) : std::nullopt;
    }

    static Known negation(const Known& truth) { return truth ? of(truth->constant == 0) : std::nullopt; }

    Known equal(const Linear& a, const Linear& b) {
        const std::optional<bool> less = is_below(a, b), more = is_below(b, a);
        if (less == true || more == true) return of(false);
        return less && more ? of(true) : std::nullopt;
    }

    Known arithmetic(NodeOp op, const Linear& a, const Linear& b) {
        switch (op) {
            case NodeOp::Convert: return a;
            case NodeOp::Add: return combine(a, b, 1);
            case NodeOp::Subtract: return combine(a, b, -1);
            case NodeOp::Multiply: {
                // An id stays in the formula even where it has one value, so that pieces agree.
                const bool is_first = b.factors == Point{} || (a.factors != Point{} && constant_of(b));
                const std::optional<std::int64_t> factor = constant_of(is_first ? b : a);
                return factor ? combine({}, is_first ? a : b, *factor) : std::nullopt;
            }
            case NodeOp::Minimum:
            case NodeOp::Maximum: {
                // Likewise where the two are equal.
                const bool prefers_a = a.factors != Point{};
                const Linear &kept = prefers_a ? a : b, &limit = prefers_a ? b : a;
                const std::optional<bool> is_past =
                    op == NodeOp::Minimum ? is_below(limit, kept) : is_below(kept, limit);
                return is_past ? Known(*is_past ? limit : kept) : std::nullopt;
            }
            default: return divided(op, a, b);
        }
    }

    Known evaluate(std::size_t position) {
        const manifest::Node& node = launch_.nodes()[position];
        const auto operand = [&](std::size_t index) -> const Known& {
            return piece_.values[node.operands[index]];
        };
        switch (node.op) {
            case NodeOp::Opaque:
            case NodeOp::Load:
            case NodeOp::Store: return std::nullopt;
            case NodeOp::Constant: return combine({}, {node.value}, 1);
            case NodeOp::Id: return Linear{0, launch_.ids.at(node.value)};
            case NodeOp::Number:
            case NodeOp::Value: {
                const std::optional<std::int64_t>& value = launch_.steady[position];
                const bool is_huge = value && *value < 0 && node.scalar == manifest::Scalar::UInt64;
                return value && !is_huge ? combine({}, {*value}, 1) : std::nullopt;
            }
            case NodeOp::Fault: return operand(0);
            case NodeOp::Not: return negation(operand(0));
            case NodeOp::And:
            case NodeOp::Or: {
                const Known decisive = of(node.op == NodeOp::Or);
                if (operand(0) == decisive || operand(1) == decisive) return decisive;
                return operand(0) ? operand(1) : std::nullopt;
            }
            case NodeOp::Select:
                if (operand(0)) return operand(operand(0)->constant != 0 ? 1 : 2);
                return operand(1) == operand(2) ? operand(1) : std::nullopt;
            default: break;
        }
        const Known &a = operand(0), &b = operand(node.operands.size() - 1);
        if (!a || !b || !is_integer(node.scalar)) return std::nullopt;
        if (node.op == NodeOp::Less) return of(is_below(*a, *b));
        if (node.op == NodeOp::Equal) return equal(*a, *b);
        return wrapped(arithmetic(node.op, *a, *b), node.scalar);
    }

    const CycleLaunch& launch_;
    Piece piece_;
    int cut_axis_ = -1;
    std::int64_t cut_before_ = 0;
};

/// An axis, and the length of the rows into which a division cuts it.
std::optional<std::pair<int, std::int64_t>> find_fold(const CycleLaunch& launch,
                                                      const std::vector<Piece>& pieces) {
    for (std::size_t node = 0; node < launch.nodes().size(); ++node) {
        const manifest::Node& division = launch.nodes()[node];
        for (const Piece& piece : pieces) {
            if (piece.values[node] || division.operands.size() != 2) continue;
            const Known &a = piece.values[division.operands[0]], &b = piece.values[division.operands[1]];
            const std::optional<std::int64_t> divisor =
                a && b ? divisor_of(division.op, *b, piece.points) : std::nullopt;
            for (int axis = 0; divisor && axis < 3; ++axis) {
                const std::int64_t factor = a->factors[axis],
                                   row = factor > 0 && *divisor % factor == 0 ? *divisor / factor : 0;
                if (row >= shortest_fold && row < launch.grid[axis]) return std::pair(axis, row);
            }
        }
    }
    return std::nullopt;
}

/// Whether a point stores although its ids lie past the grid.
bool stores_beyond(const CycleLaunch& launch, const Piece& piece, const Point& grid) {
    bool is_beyond = false;
    for (int axis = 0; axis < 3; ++axis)
        is_beyond = is_beyond || range_of({0, launch.ids[axis]}, piece.points).second >= grid[axis];
    return is_beyond && std::ranges::any_of(launch.nodes(), [&](const manifest::Node& node) {
               return node.op == NodeOp::Store && !piece.rules_out(node.operands[0]);
           });
}

}  // namespace

CycleLaunch folded(const CycleLaunch& given) {
    CycleLaunch launch = given;
    for (int spare = 0; spare < 3; ++spare) {
        if (launch.grid[spare] > 1) continue;
        const auto fold = find_fold(launch, cut_into_pieces(launch));
        if (!fold) break;
        const auto [axis, row] = *fold;
        // Only the slowest axis of an id may end in a short row, or two points would have the same id.
        const auto is_slowest = [&, axis = axis](const Point& id) {
            return id[axis] == 0 || id[axis] == std::ranges::max(id);
        };
        if (launch.grid[axis] % row != 0 && !std::ranges::all_of(launch.ids, is_slowest)) return given;
        launch.grid[spare] = divide_up(launch.grid[axis], row);
        launch.grid[axis] = row;
        for (Point& id : launch.ids) id[spare] = id[axis] * row;
        launch.window_axis = -1;
    }
    if (launch.grid == given.grid) return given;
    const auto is_wrong = [&](const Piece& piece) { return stores_beyond(launch, piece, given.grid); };
    return std::ranges::any_of(cut_into_pieces(launch), is_wrong) ? given : launch;
}

std::pair<std::int64_t, std::int64_t> range_of(const Linear& value, const Box& points) {
    std::pair range{value.constant, value.constant};
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t first = value.factors[axis] * points.low[axis];
        const std::int64_t last = value.factors[axis] * points.high[axis];
        range.first += std::min(first, last);
        range.second += std::max(first, last);
    }
    return range;
}

Piece run_uncut(const CycleLaunch& launch, const std::vector<int>& nodes) {
    return BoxRunner(launch, box_of(launch.grid)).run_uncut(nodes);
}

std::vector<Piece> cut_into_pieces(const CycleLaunch& launch) {
    std::vector<Piece> pieces;
    std::vector<Box> boxes{box_of(launch.grid)};
    while (!boxes.empty()) {
        if (pieces.size() + boxes.size() > most_pieces)
            throw Refusal(launch, "treats too many parts of its grid in different ways");
        BoxRunner runner(launch, boxes.back());
        boxes.pop_back();
        if (std::optional<Piece> piece = runner.run()) {
            pieces.push_back(std::move(*piece));
        } else {
            const auto [first, second] = runner.halves();
            boxes.insert(boxes.end(), {second, first});
        }
    }
    return pieces;
}

}  // namespace clary::runtime::fusion
