// A contraction on a GPU. A work-group copies the operands of a tile into local memory, a few trips at a
// time, and each work-item keeps the variables of some of the tile's points in registers.
#include <fmt/format.h>

#include <algorithm>

#include <utility>
#include "transpiler/analysis/build_cost.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/schedule/products.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/widen/replicate.hpp"

namespace clary::passes {
namespace {

namespace gpu_tiling {

using namespace ir;
using namespace positions;
using limits::products::GroupTile;

/// Local memory holds a work-item's values in vectors of this many, which it reads with one instruction.
constexpr int quad = 4;

int side_of(const GroupTile& shape, int dimension) {
    return shape.points[dimension] * shape.items[dimension];
}

/// The vectors from one trip to the next. The spare one spreads the trips over the banks.
int pitch_of(const GroupTile& shape, int dimension) {
    return side_of(shape, dimension) / quad + 1;
}

bool suits(const GroupTile& shape, const Contraction& contraction, const manifest::Target& target) {
    std::size_t registers = 0, local_bytes = 0;
    for (const auto& [kept, in_loop] : contraction.kept)
        registers += in_loop ? (size_of(kept->type) + 3) / 4 * shape.points[0] * shape.points[1] : 0;
    for (const Contraction::Operand& operand : contraction.operands)
        local_bytes +=
            size_of(operand.value->type) * 2 * quad * shape.depth * pitch_of(shape, operand.dimension);
    return registers * shape.items[0] * shape.items[1] <= limits::products::group_registers &&
           registers <= limits::products::item_registers &&
           local_bytes <= std::min(target.local_bytes, limits::products::group_bytes) &&
           analysis::build_cost(contraction.step) * shape.points[0] * shape.points[1] <=
               limits::products::largest_step;
}

/// The block once for each value of the counter.
Block written_out(const VariablePtr& counter, int times, const Block& body) {
    Block copies;
    for (int value = 0; value < times; ++value) {
        Block copy = body;
        transform(copy, [&](const ExprPtr& expr) {
            return expr->variable == counter ? index_constant(value) : expr;
        });
        append(copies, std::move(copy));
    }
    return copies;
}

/// A work-item's points lie a row of work-items apart, so that neighbours load and store neighbouring
/// elements whatever the alignment.
class Builder {
public:
    Builder(ProductTiles& tiles, const GroupTile& shape)
        : tiles_(tiles), contraction_(tiles.contraction()), shape_(shape) {}

    Block build() {
        item_ = let(body_, "item", query(Query::LocalId, 0));
        // A warp's points form a block and not a line, so that it reads fewer different values.
        const int width = std::min(shape_.items[0], limits::products::warp_columns);
        const ExprPtr strip = item_ / (width * shape_.items[1]);
        place_ = {let(body_, "across", strip * width + item_ % width),
                  let(body_, "down", item_ / width % shape_.items[1])};
        for (int dimension = 0; dimension < 2; ++dimension) {
            const int side = side_of(shape_, dimension);
            owned_[dimension] = let(body_, "owned", query(Query::GroupId, dimension) * side);
            first_[dimension] = let(body_, "first", tiles_.first_point(dimension, owned_[dimension], side));
        }
        for (const Contraction::Operand& operand : contraction_.operands) add_panel(operand);
        tiles_.reserve_slots(shape_.points[0] * shape_.points[1]);
        for_each_point(Part::Before);
        append(body_, all_trips());
        for_each_point(Part::After);
        return std::move(body_);
    }

private:
    /// An operand's local memory, in two halves: one is filled while the other is read.
    struct Panel {
        const Contraction::Operand* operand;
        ExprPtr memory;
        int pitch = 0;
        int trips_at_once = 0;  ///< That the group copies, if each work-item copies one vector.
        // What this work-item copies.
        ExprPtr trip;
        ExprPtr position;
        ExprPtr slot;
        std::vector<VariablePtr> fetched;
    };

    void add_panel(const Contraction::Operand& operand) {
        const int dimension = operand.dimension, items = shape_.items[dimension],
                  quads = side_of(shape_, dimension) / quad, pitch = pitch_of(shape_, dimension),
                  at_once = shape_.items[0] * shape_.items[1] / quads;
        const std::string& name = operand.value->name;
        const Type vector = held_type(operand.value->type).with_lanes(quad);
        const ExprPtr along = let(body_, "along_trips", tiles_.runs_along_trips(operand)),
                      trip = let(body_, "own_trip", select(along, item_ % at_once, item_ / quads)),
                      own = let(body_, "own_quad", select(along, item_ / at_once, item_ % quads));
        Panel panel{&operand,
                    owned_array(name + "s", vector, Space::Local, 2 * shape_.depth * pitch),
                    pitch,
                    at_once,
                    trip,
                    let(body_, "position", first_[dimension] + own / items * (items * quad) + own % items),
                    let(body_, "slot", trip * pitch + own)};
        for (int round = 0; round < shape_.depth / at_once; ++round)
            panel.fetched.push_back(variable(name + "_next", vector, true));
        panels_.push_back(std::move(panel));
    }

    /// Loads the work-item's share of the trips from this one on.
    Block fetch(const ExprPtr& first_trip) const {
        Block block;
        for (const Panel& panel : panels_) {
            ExprPtr trip = first_trip + panel.trip;
            for (const VariablePtr& fetched : panel.fetched) {
                Exprs parts;
                for (int part = 0; part < quad; ++part) {
                    const int distance = part * shape_.items[panel.operand->dimension];
                    parts.push_back(tiles_.fetch(*panel.operand, panel.position + distance, trip));
                }
                block.push_back(assign(fetched, construct(fetched->type, std::move(parts))));
                trip = trip + panel.trips_at_once;
            }
        }
        return block;
    }

    Block put(const ExprPtr& half) const {
        Block block;
        for (const Panel& panel : panels_) {
            ExprPtr slot = half * (shape_.depth * panel.pitch) + panel.slot;
            for (const VariablePtr& fetched : panel.fetched) {
                block.push_back(store(panel.memory, slot, read(fetched)));
                slot = slot + panel.trips_at_once * panel.pitch;
            }
        }
        return block;
    }

    ProductTiles::Point point_at(const ProductTiles::Point& offsets) const {
        return {first_[0] + place_[0] + offsets[0] * shape_.items[0],
                first_[1] + place_[1] + offsets[1] * shape_.items[1]};
    }

    /// The trip that is `ahead` of the first in a half, for the point at the offsets.
    Block step(const ExprPtr& half, const ExprPtr& first_trip, const ExprPtr& ahead) const {
        Block block;
        Exprs values;
        for (const Panel& panel : panels_) {
            const int dimension = panel.operand->dimension;
            const ExprPtr slot =
                half * (shape_.depth * panel.pitch) + place_[dimension] + ahead * panel.pitch;
            ExprPtr vector, value;
            for (int point = 0; point < shape_.points[dimension]; ++point) {
                if (point % quad == 0)
                    vector = let(block, "quad",
                                 load(panel.memory->type.pointee(), panel.memory,
                                      slot + point / quad * shape_.items[dimension], truth(true)));
                // Replication turns the offset into a constant, and so picks one lane.
                const ExprPtr picks = binary(Op::Equal, tiles_.offset(dimension), index_constant(point));
                value = value ? select(picks, lane(vector, point % quad), value) : lane(vector, 0);
            }
            values.push_back(value);
        }
        append(block,
               tiles_.step(point_at({tiles_.offset(0), tiles_.offset(1)}), first_trip + ahead, values));
        return block;
    }

    /// The odd trips come first, so that the main loop has only whole halves.
    Block all_trips() {
        const ExprPtr zero = index_constant(0), one = index_constant(1), depth = index_constant(shape_.depth);
        const VariablePtr odd_trip = variable("odd_trip", int64), first_trip = variable("first_trip", int64),
                          ahead = variable("ahead", int64), half = variable("half", int64);
        Block trips;
        const ExprPtr odd = let(trips, "odd", tiles_.trips() % shape_.depth);
        Block start = fetch(zero);
        append(start, put(one));
        trips.push_back(branch(binary(Op::Greater, odd, zero), std::move(start)));
        append(trips, fetch(odd));
        append(trips, put(zero));
        trips.push_back(local_barrier());
        trips.push_back(count(odd_trip, zero, odd, one, step(one, zero, read(odd_trip))));
        trips.back().rarely_repeats = true;
        trips.push_back(local_barrier());
        trips.push_back(assign(half, zero));

        const ExprPtr next = read(first_trip) + depth;
        Block round{branch(binary(Op::Less, next, tiles_.trips()), fetch(next))};
        round.push_back(count(ahead, zero, depth, one, step(read(half), read(first_trip), read(ahead))));
        round.back().rarely_repeats = true;
        round.push_back(assign(half, one - read(half)));
        append(round, put(read(half)));
        round.push_back(local_barrier());
        trips.push_back(count(first_trip, odd, tiles_.trips(), depth, std::move(round)));
        trips.back().rarely_repeats = true;

        const ProductTiles::Point offsets{tiles_.offset(0), tiles_.offset(1)};
        Block block = tiles_.resume_point(point_at(offsets), offsets[1] * shape_.points[0] + offsets[0],
                                          std::move(trips));
        replicate(block, contraction_.axes[1], shape_.points[1]);
        replicate(block, contraction_.axes[0], shape_.points[0]);
        ProductTiles::settle_offsets(block);
        for_each_block(block, [&](Block& inner) {
            const auto loop = std::ranges::find_if(inner, [&](const Statement& statement) {
                return statement.kind == StatementKind::For && statement.target() == ahead;
            });
            if (loop == inner.end() ||
                analysis::build_cost(loop->body) * shape_.depth > limits::products::largest_written_out)
                return;
            const Block copies = written_out(ahead, shape_.depth, loop->body);
            inner.insert(inner.erase(loop), copies.begin(), copies.end());
        });
        return block;
    }

    enum class Part : bool { Before, After };

    /// One of the points that a round takes, which is `own` of them from the first.
    Block one_point(Part part, const ExprPtr& round, int at_once, const ExprPtr& own) const {
        const int columns = shape_.points[0], points = columns * shape_.points[1];
        const ExprPtr number = round * at_once + own;
        const ProductTiles::Point place = point_at(
            {(at_once == 1 ? number : own) % columns, at_once == columns ? round : number / columns});
        Block block;
        const ProductTiles::Point point{let(block, "column", place[0]), let(block, "row", place[1])};
        const ExprPtr is_owned = both(binary(Op::GreaterEqual, point[0], owned_[0]),
                                      binary(Op::GreaterEqual, point[1], owned_[1]));
        append(block, part == Part::Before ? tiles_.start_point(point, is_owned, own + (points - at_once))
                                           : tiles_.finish_point(point, is_owned, own));
        remove_dead_code(block);
        return block;
    }

    /// Slots stay in registers only while their indices are constants. So code that is too long to write out
    /// for every point takes a row or one point in each round, and the slots shift past it.
    void for_each_point(Part part) {
        const VariablePtr round = variable("round", int64), own = variable("own", int64);
        const ExprPtr zero = index_constant(0);
        const int points = shape_.points[0] * shape_.points[1];
        const std::size_t affordable = limits::products::largest_written_out /
                                       (1 + analysis::build_cost(one_point(part, zero, points, read(own))));
        const int at_once = std::cmp_less_equal(points, affordable)             ? points
                            : std::cmp_less_equal(shape_.points[0], affordable) ? shape_.points[0]
                                                                                : 1;
        Block block = written_out(
            own, at_once, one_point(part, at_once == points ? zero : read(round), at_once, read(own)));
        if (at_once == points) return append(body_, std::move(block));
        const Block shift = tiles_.shift_slots(at_once);
        block.insert(part == Part::Before ? block.begin() : block.end(), shift.begin(), shift.end());
        if (part == Part::Before) append(body_, tiles_.clear_slots());
        body_.push_back(
            count(round, zero, index_constant(points / at_once), index_constant(1), std::move(block)));
        body_.back().rarely_repeats = true;
    }

    ProductTiles& tiles_;
    const Contraction& contraction_;
    const GroupTile& shape_;
    Block body_;
    ExprPtr item_;
    ProductTiles::Point place_;  ///< Of the work-item in its group.
    ProductTiles::Point owned_;
    ProductTiles::Point first_;
    std::vector<Panel> panels_;
};

/// Requires that the tiles overlap little, and that there are enough of them. The smallest tile is also for
/// the grids that leave the device idle whatever is done, and for those that no other family does well.
void require_fit(ProductTiles& tiles, const GroupTile& shape, const std::array<StepIndex, 2>& counts) {
    Formula& formula = tiles.formula();
    const auto times = [&](StepIndex step, int factor) {
        return formula.multiply(step, formula.constant(factor));
    };
    const StepIndex per_matrix = formula.multiply(counts[0], counts[1]),
                    groups = formula.multiply(per_matrix, tiles.extent(2)),
                    units = formula.number(StepOp::ComputeUnits);
    StepIndex holds =
        formula.at_most(times(per_matrix, side_of(shape, 0) * side_of(shape, 1) * shape.least_owned),
                        times(formula.multiply(tiles.extent(0), tiles.extent(1)), 100));
    if (shape.least_groups > 0) {
        holds = formula.minimum(holds, formula.at_most(times(units, shape.least_groups), times(groups, 100)));
    } else {
        holds =
            formula.maximum(holds, formula.maximum(formula.at_most(groups, units),
                                                   formula.subtract(formula.constant(1), tiles.has_rival())));
    }
    tiles.precondition().require_one(formula, holds);
}

}  // namespace gpu_tiling

}  // namespace

std::optional<Variant> build_gpu_product(Scheduling& scheduling, int side, const Inspector& inspector) {
    using namespace gpu_tiling;
    const bool is_fixed = !scheduling.fixed.family.empty(),
               is_smallest = side == limits::products::sides.front();
    if (scheduling.target.kind != manifest::DeviceKind::Gpu || (is_fixed && !is_smallest))
        return std::nullopt;
    std::optional<ProductTiles> tiles = ProductTiles::find(scheduling, is_smallest, inspector);
    if (!tiles) return std::nullopt;
    const Contraction& contraction = tiles->contraction();
    const auto& shapes = limits::products::group_tiles;
    const GroupTile* shape = std::ranges::find_if(shapes, [&](const GroupTile& each) {
        const bool has_side =
            is_fixed ? side_of(each, 0) <= std::max(scheduling.fixed.size, side) : side_of(each, 0) == side;
        return has_side && suits(each, contraction, scheduling.target);
    });
    if (shape == std::end(shapes)) {
        if (is_smallest) tiles->decline(scheduling, "the loop has too many variables, loads or operations");
        return std::nullopt;
    }
    Formula& formula = tiles->formula();
    const std::array least{side_of(*shape, 0), side_of(*shape, 1), shape->depth};
    const std::size_t around =
        analysis::build_cost(contraction.before) + analysis::build_cost(contraction.after);
    tiles->require_sizes({0, 0,
                          std::max(limits::products::fewest_trips,
                                   static_cast<int>(around / limits::products::cost_per_trip))},
                         least);
    const std::array counts{formula.divide_up(tiles->extent(0), formula.constant(least[0])),
                            formula.divide_up(tiles->extent(1), formula.constant(least[1]))};
    if (!is_fixed) require_fit(*tiles, *shape, counts);
    if (is_smallest)
        tiles->decline(scheduling, fmt::format("the launch is too small or too ragged for tiles of {} x {} "
                                               "points, or its arguments share memory",
                                               least[1], least[0]));
    const int group = shape->items[0] * shape->items[1];
    Block body = Builder(*tiles, *shape).build();
    Variant variant =
        tiles->finish(std::move(body), {shape->points[0], shape->points[1]},
                      {formula.multiply(counts[0], formula.constant(group)), counts[1]}, group, inspector);
    if (std::cmp_equal(variant.tile.points() * group, limits::products::group_registers))
        variant.register_limit = limits::products::unit_registers / (2 * group);
    variant.schedule = fmt::format(
        "a tiled product, with rows along axis {}; {} x {} points for each group of {}, which shares {} "
        "passes of the loop through local memory; {} for each work-item{}",
        contraction.axes[0], least[1], least[0], group, shape->depth, describe_points(variant.tile),
        describe_extras(variant));
    return variant;
}

}  // namespace clary::passes
