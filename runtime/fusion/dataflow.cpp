#include "runtime/fusion/dataflow.hpp"

#include <algorithm>
#include <utility>

namespace clary::runtime::fusion {
namespace {

constexpr std::size_t most_fields = 64;

int field_of(std::vector<Field>& fields, const Field& field) {
    if (std::ranges::find(fields, field) == fields.end()) fields.push_back(field);
    if (fields.size() > most_fields) throw Refusal("the loop writes too many values for each point");
    return static_cast<int>(std::ranges::find(fields, field) - fields.begin());
}

Touch touch_of(Dataflow& flow, std::size_t position, const Piece& piece, int node) {
    const CycleLaunch& launch = flow.cycle[position];
    const manifest::Node& access = launch.nodes()[node];
    const std::optional<Linear>& index = piece.values[access.operands[1]];
    if (!index) {
        throw Refusal(
            launch, node,
            "indexes {}, which the loop writes, by data, by a number that changes, or by a quotient of "
            "an id. Index it by an id plus a constant, and pass a plane such as u[t % 2] as an array");
    }
    const int array_index = flow.layout.array_of[position][node];
    const Array& array = flow.layout.arrays[array_index];
    const char* const is_irregular =
        "does not walk {} one element at a time along its axes. Give the grid the array's axes";
    const Box& points = piece.points;
    const auto first = array.locate(launch.views[access.value].offset + index->at(points.low));
    if (!first) throw Refusal(launch, node, "may reach outside {}");
    Touch touch{node,
                field_of(flow.fields, {array_index, first->component}),
                access.op == manifest::NodeOp::Store,
                {first->cell, first->cell}};
    for (int axis = 0; axis < 3; ++axis) {
        const auto* const stride =
            std::find(array.strides.begin(), array.strides.begin() + array.rank, index->factors[axis]);
        const int dimension = static_cast<int>(stride - array.strides.begin());
        if (dimension == array.rank || std::ranges::count(touch.placement.dimensions, dimension) > 0) {
            if (points.side(axis) > 1) throw Refusal(launch, node, is_irregular);
            touch.placement.shifts[axis] = points.low[axis];
            continue;
        }
        touch.placement.dimensions[axis] = dimension;
        touch.placement.shifts[axis] = first->cell[dimension] - points.low[axis];
        touch.cells.high[dimension] += points.side(axis) - 1;
        if (touch.cells.high[dimension] >= array.extents[dimension])
            throw Refusal(launch, node, is_irregular);
    }
    return touch;
}

/// Whether each of the cells is reached by one and the same point in both.
bool have_one_owner(const Touch& a, const Touch& b, const Box& cells) {
    for (int dimension = 0; dimension <= 3; ++dimension) {
        Point cell = cells.low;
        if (dimension < 3) cell[dimension] = cells.high[dimension];
        if (a.placement.point_of(cell) != b.placement.point_of(cell)) return false;
    }
    return true;
}

/// Whether it has one value for all the points.
bool is_uniform(const std::vector<manifest::Node>& nodes, int node) {
    std::vector<bool> uniform;
    for (const manifest::Node& each : std::span(nodes).first(node + 1)) {
        uniform.push_back(each.op != manifest::NodeOp::Id && each.op != manifest::NodeOp::Load &&
                          std::ranges::all_of(each.operands, [&](int operand) { return uniform[operand]; }));
    }
    return uniform.back();
}

void check_pair(const CycleLaunch& launch, const Touch& write, const Touch& other) {
    const std::optional<Box> both = intersection(write.cells, other.cells);
    if (!both) return;
    const std::vector<manifest::Node>& nodes = launch.nodes();
    const manifest::Node &store = nodes[write.node], &access = nodes[other.node];
    if (have_one_owner(write, other, *both)) {
        if (!other.writes && other.node > write.node && access.value != store.value)
            throw Refusal(launch, other.node, "reads {} after writing it under another name. Pass it once");
    } else if (!other.writes) {
        throw Refusal(
            launch, other.node,
            "may read elements of {} that its other points write. Write to a second array, and swap them");
    } else if (store.operands[2] != access.operands[2] || !is_uniform(nodes, store.operands[2])) {
        throw Refusal(launch, other.node,
                      "writes an element of {}, such as a corner, from two points. Leave it to one of them");
    }
}

void check_races(const CycleLaunch& launch, const LaunchFlow& flow, std::size_t field_count) {
    std::vector<std::vector<const Touch*>> by_field(field_count);
    for (const std::vector<Touch>& touches : flow.touches) {
        for (const Touch& touch : touches) by_field[touch.field].push_back(&touch);
    }
    for (const std::vector<const Touch*>& touches : by_field) {
        for (const Touch* write : touches) {
            if (!write->writes) continue;
            for (const Touch* other : touches) check_pair(launch, *write, *other);
        }
    }
}

/// Whether some point reads another cell than it writes, so that one step feeds its neighbours in the next.
bool reads_neighbours(const LaunchFlow& flow) {
    return std::ranges::any_of(flow.touches, [](const std::vector<Touch>& touches) {
        return std::ranges::any_of(touches, [&](const Touch& read) {
            return !read.writes && std::ranges::any_of(touches, [&](const Touch& write) {
                return write.writes && write.cells != read.cells;
            });
        });
    });
}

Dataflow follow_cycle(Cycle cycle) {
    std::vector<std::vector<Piece>> pieces;
    for (const CycleLaunch& launch : cycle) pieces.push_back(cut_into_pieces(launch));
    Dataflow flow{.layout = find_layout(cycle, pieces)};
    flow.cycle = std::move(cycle);
    for (std::size_t position = 0; position < flow.cycle.size(); ++position) {
        const CycleLaunch& launch = flow.cycle[position];
        const std::vector<manifest::Node>& nodes = launch.nodes();
        LaunchFlow& found = flow.launches.emplace_back(LaunchFlow{std::move(pieces[position])});
        for (const Piece& piece : found.pieces) {
            std::vector<Touch>& touches = found.touches.emplace_back();
            for (int node = 0; node < std::ssize(nodes); ++node) {
                if (nodes[node].op == manifest::NodeOp::Fault && launch.may_fault && !piece.rules_out(node) &&
                    std::ranges::count(launch.tested_checks, node) == 0)
                    throw Refusal(launch, "has a check that might fail. Its explain() names the line");
                if (flow.layout.array_of[position][node] >= 0 && !piece.rules_out(nodes[node].operands[0]))
                    touches.push_back(touch_of(flow, position, piece, node));
            }
        }
        check_races(launch, found, flow.fields.size());
    }
    if (std::ranges::none_of(flow.launches, reads_neighbours))
        throw Refusal("no launch of the loop reads the neighbours of a point in what the loop has written");
    return flow;
}

}  // namespace

Point Placement::point_of(const Point& cell) const {
    Point point = shifts;
    for (int axis = 0; axis < 3; ++axis) {
        if (dimensions[axis] >= 0) point[axis] = cell[dimensions[axis]] - shifts[axis];
    }
    return point;
}

const Touch* LaunchFlow::find(std::size_t piece, int node) const {
    const auto found = std::ranges::find(touches[piece], node, &Touch::node);
    return found == touches[piece].end() ? nullptr : &*found;
}

Dataflow find_dataflow(const Cycle& cycle) {
    Cycle in_rows;
    for (const CycleLaunch& launch : cycle) in_rows.push_back(folded(launch));
    try {
        return follow_cycle(in_rows);
    } catch (const Refusal&) {
        if (std::ranges::equal(in_rows, cycle, {}, &CycleLaunch::grid, &CycleLaunch::grid)) throw;
        return follow_cycle(cycle);
    }
}

std::int64_t bytes_in_use(std::span<const CycleLaunch> launches) {
    std::vector<Span> spans;
    std::int64_t bytes = 0;
    for (const CycleLaunch& launch : launches) {
        for (int node = 0; node < std::ssize(launch.nodes()); ++node) {
            if (!is_access(launch.nodes()[node])) continue;
            const Span span = span_of(launch, node);
            if (std::ranges::find(spans, span) == spans.end()) bytes += spans.emplace_back(span).bytes();
        }
    }
    return bytes;
}

}  // namespace clary::runtime::fusion
