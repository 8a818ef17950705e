#include "runtime/fusion/gather.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <set>

namespace clary::runtime::fusion {
namespace {

template <typename Item, typename Matches>
Item& find_or_add(std::vector<Item>& items, const Item& fresh, Matches matches) {
    const auto found = std::ranges::find_if(items, matches);
    return found != items.end() ? *found : items.emplace_back(fresh);
}

std::int64_t cells_in(const Read& read) {
    std::int64_t count = 0;
    for (const Box& box : read.cells) count += box.volume();
    return count;
}

class GatherFinder {
public:
    GatherFinder(const Dataflow& flow, std::size_t position)
        : layout_(flow.layout),
          launch_(flow.cycle[position]),
          nodes_(launch_.nodes()),
          flow_(flow.launches[position]),
          array_of_(layout_.array_of[position]) {}

    Gather run() const {
        Gather gather;
        std::size_t largest = 0;
        for (std::size_t piece = 0; piece < flow_.pieces.size(); ++piece) {
            add_piece(gather.parts, piece);
            if (weight(piece) > weight(largest)) largest = piece;
        }
        for (Part& part : gather.parts) tidy(part);
        if (weight(largest) >= volume_of(layout_.extents) / 32 && weight(largest) > 0) {
            gather.bulk.piece = &flow_.pieces[largest];
            add_piece(gather.bulk.parts, largest);
        }
        find_exceptions(gather, largest);
        return gather;
    }

private:
    /// Its points, if they write cells that spread along every dimension.
    std::int64_t weight(std::size_t piece) const {
        const std::vector<Touch>& touches = flow_.touches[piece];
        const auto spreads = [&](const Touch& touch) {
            return !touch.writes || std::ranges::count(touch.placement.dimensions, -1) == 3 - layout_.rank;
        };
        const bool counts =
            std::ranges::any_of(touches, &Touch::writes) && std::ranges::all_of(touches, spreads);
        return counts ? flow_.pieces[piece].points.volume() : 0;
    }

    /// Adds the nodes that this one needs in the piece. A bool that is known needs none, nor does an index.
    void trace(const Piece& piece, int node, std::set<int>& needed) const {
        if (!needed.insert(node).second || is_settled(piece, node)) return;
        const std::vector<std::int32_t>& operands = nodes_[node].operands;
        if (nodes_[node].op == manifest::NodeOp::Select && piece.values[operands[0]]) {
            trace(piece, operands[0], needed);
            trace(piece, operands[piece.rules_out(operands[0]) ? 2 : 1], needed);
        } else if (is_access(nodes_[node])) {
            trace(piece, operands[0], needed);
            if (piece.rules_out(operands[0])) return;
            if (array_of_[node] < 0 && !safe_index(launch_, piece, node)) trace(piece, operands[1], needed);
            if (operands.size() > 2) trace(piece, operands[2], needed);
        } else {
            for (const int operand : operands) trace(piece, operand, needed);
        }
    }

    bool is_settled(const Piece& piece, int node) const {
        return piece.values[node] && nodes_[node].scalar == manifest::Scalar::Bool;
    }

    void add_piece(std::vector<Part>& parts, std::size_t position) const {
        const Piece& piece = flow_.pieces[position];
        for (const Touch& store : flow_.touches[position]) {
            if (!store.writes) continue;
            Part& part = find_or_add(parts, {store.placement},
                                     [&](const Part& known) { return known.placement == store.placement; });
            Write& write = find_or_add(part.writes, {store.node, store.field}, [&](const Write& known) {
                return known.node == store.node && known.field == store.field;
            });
            write.cells.push_back(store.cells);
            write.depends_on_data = write.depends_on_data || !piece.values[nodes_[store.node].operands[0]];
            std::set<int> needed;
            trace(piece, store.node, needed);
            for (const Touch& load : flow_.touches[position]) {
                if (load.writes || !needed.contains(load.node)) continue;
                const Read read{load.field, offset_between(piece, store, load)};
                find_or_add(part.reads[load.node], read, [&](const Read& known) {
                    return known.field == read.field && known.offset == read.offset;
                }).cells.push_back(store.cells);
            }
        }
    }

    Point offset_between(const Piece& piece, const Touch& store, const Touch& load) const {
        Point offset{};
        for (int axis = 0; axis < 3; ++axis) {
            if (piece.points.side(axis) > 1 &&
                store.placement.dimensions[axis] != load.placement.dimensions[axis])
                throw Refusal(launch_, load.node, "reads {} along other axes than it writes");
            offset[axis] = nearest(load.cells.low[axis] - store.cells.low[axis], layout_.extents[axis]);
        }
        return offset;
    }

    static void tidy(Part& part) {
        for (Write& write : part.writes) merge(write.cells);
        for (auto& [node, reads] : part.reads) {
            for (Read& read : reads) merge(read.cells);
            std::ranges::stable_sort(reads, std::greater{}, cells_in);
        }
    }

    /// The nodes whose values the code for the bulk takes for granted.
    std::vector<int> assumed_by(Bulk& bulk) const {
        std::set<int> needed;
        for (int node = 0; node < std::ssize(nodes_); ++node) {
            if (nodes_[node].op == manifest::NodeOp::Store) trace(*bulk.piece, node, needed);
        }
        std::vector<int> assumed;
        for (const int node : needed) {
            const manifest::Node& each = nodes_[node];
            if (is_settled(*bulk.piece, node)) assumed.push_back(node);
            if (is_access(each) && !bulk.piece->rules_out(each.operands[0]))
                assumed.push_back(each.operands[1]);
            if (each.op == manifest::NodeOp::Opaque && !each.operands.empty())
                bulk.operations += 1 + std::int64_t{each.extra_cost};
        }
        return assumed;
    }

    void find_exceptions(Gather& gather, std::size_t largest) const {
        const Piece* bulk = gather.bulk.piece;
        const std::vector<int> assumed = bulk != nullptr ? assumed_by(gather.bulk) : std::vector<int>{};
        std::vector<Box> unlike;
        for (std::size_t position = 0; position < flow_.pieces.size(); ++position) {
            const Piece& piece = flow_.pieces[position];
            if (bulk != nullptr && (position == largest || agrees(position, largest, assumed))) continue;
            unlike.push_back(piece.points);
            for (const Touch& touch : flow_.touches[position]) {
                if (touch.writes) gather.exceptions.push_back(touch.cells);
            }
        }
        // The bulk's code would also write for those points, and for points beyond the grid.
        constexpr std::int64_t far = manifest::largest_size;
        for (int axis = 0; axis < 3; ++axis) {
            const Box everywhere{{-far, -far, -far}, {far, far, far}};
            unlike.emplace_back(everywhere).high[axis] = -1;
            unlike.emplace_back(everywhere).low[axis] = launch_.grid[axis];
        }
        for (const Part& part : gather.bulk.parts) {
            for (const Box& points : unlike) {
                if (const std::optional<Box> cells = cells_of(part.placement, points))
                    gather.exceptions.push_back(*cells);
            }
        }
        merge(gather.exceptions);
    }

    bool agrees(std::size_t position, std::size_t largest, const std::vector<int>& assumed) const {
        const Piece &piece = flow_.pieces[position], &bulk = flow_.pieces[largest];
        // One formula may still lead into the next row of an array, or out of a view.
        const auto is_alike = [&](const Touch& touch) {
            const Touch* other = flow_.find(position, touch.node);
            return other != nullptr && other->field == touch.field && other->placement == touch.placement;
        };
        for (int node = 0; node < std::ssize(nodes_); ++node) {
            const bool reads_table = nodes_[node].op == manifest::NodeOp::Load && array_of_[node] < 0;
            if (reads_table && safe_index(launch_, bulk, node) && !safe_index(launch_, piece, node))
                return false;
        }
        return std::ranges::all_of(assumed,
                                   [&](int node) { return piece.values[node] == bulk.values[node]; }) &&
               std::ranges::all_of(flow_.touches[largest], is_alike) &&
               std::ranges::all_of(flow_.touches[position], [&](const Touch& touch) {
                   return !touch.writes || flow_.find(largest, touch.node) != nullptr;
               });
    }

    std::optional<Box> cells_of(const Placement& placement, const Box& points) const {
        Box cells;
        for (int axis = 0; axis < 3; ++axis) {
            const std::int64_t shift = placement.shifts[axis];
            if (const int dimension = placement.dimensions[axis]; dimension >= 0) {
                cells.low[dimension] = points.low[axis] + shift;
                cells.high[dimension] = points.high[axis] + shift;
            } else if (shift < points.low[axis] || shift > points.high[axis]) {
                return std::nullopt;
            }
        }
        return intersection(cells, box_of(layout_.extents));
    }

    const Layout& layout_;
    const CycleLaunch& launch_;
    const std::vector<manifest::Node>& nodes_;
    const LaunchFlow& flow_;
    const std::vector<int>& array_of_;
};

}  // namespace

std::optional<Linear> safe_index(const CycleLaunch& launch, const Piece& piece, int node) {
    const manifest::Node& load = launch.nodes()[node];
    const std::optional<Linear>& index = piece.values[load.operands[1]];
    if (!index) return std::nullopt;
    const auto [low, high] = range_of(*index, piece.points);
    const Span span = span_of(launch, node);
    const std::int64_t offset = launch.views[load.value].offset;
    return low + offset >= span.first && high + offset <= span.last ? index : std::nullopt;
}

std::vector<Gather> find_gathers(const Dataflow& flow) {
    if (std::ranges::max(flow.layout.extents) > std::numeric_limits<std::int32_t>::max() / 2)
        throw Refusal("the loop's arrays are too long along one axis");
    std::vector<Gather> gathers;
    for (std::size_t position = 0; position < flow.cycle.size(); ++position)
        gathers.push_back(GatherFinder(flow, position).run());
    return gathers;
}

}  // namespace clary::runtime::fusion
