#include "transpiler/passes/schedule/product_tiles.hpp"

#include <fmt/format.h>

#include <utility>

#include "transpiler/ir/build.hpp"
#include "transpiler/passes/ranges/prove.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/remarks.hpp"
#include "transpiler/passes/schedule/sharing.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/faults.hpp"

namespace clary::passes {

using namespace ir;

namespace positions {

ExprPtr operator+(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Add, a, b, true);
}
ExprPtr operator+(const ExprPtr& a, int b) {
    return a + index_constant(b);
}
ExprPtr operator-(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Subtract, a, b, true);
}
ExprPtr operator*(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Multiply, a, b, true);
}
ExprPtr operator*(const ExprPtr& a, int b) {
    return a * index_constant(b);
}
ExprPtr operator/(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Divide, a, b);
}
ExprPtr operator/(const ExprPtr& a, int b) {
    return a / index_constant(b);
}
ExprPtr operator%(const ExprPtr& a, int b) {
    return binary(Op::Remainder, a, index_constant(b));
}

}  // namespace positions

using namespace positions;

namespace {

constexpr const char* not_tiled = "not tiled as a product: ";

ExprPtr from_held(const Type& type, const ExprPtr& held) {
    return type.is_bool() ? binary(Op::NotEqual, held, constant(held->type, 0)) : held;
}

ExprPtr load_slot(const Type& type, const ExprPtr& array, const ExprPtr& slot) {
    return from_held(type, load(held_type(type), array, slot, truth(true)));
}

Statement store_slot(const ExprPtr& array, const ExprPtr& slot, const VariablePtr& kept) {
    return store(array, slot, cast(held_type(kept->type), read(kept)));
}

ExprPtr flat_index(const ExprPtr& pointer, const ExprPtr& index) {
    return pointer->op == Op::Add ? flat_index(pointer->left(), add(pointer->right(), index)) : index;
}

}  // namespace

Type held_type(const Type& type) {
    return type.is_bool() ? type.with(Scalar::UInt8) : type;
}

ExprPtr owned_array(const std::string& name, const Type& element, Space space, int length) {
    return read(std::make_shared<Variable>(Variable{.name = name,
                                                    .type = element.pointer(space),
                                                    .fixed = true,
                                                    .length = static_cast<std::size_t>(length)}));
}

bool may_contract(const Scheduling& scheduling) {
    const ScheduleChoice& choice = scheduling.choice;
    return scheduling.allows("tiled") && choice.rank > 1 && choice.has_long_loops && choice.can_widen;
}

std::optional<ProductTiles> ProductTiles::find(Scheduling& scheduling, bool explains,
                                               const Inspector& inspector) {
    // Operands are copied before they are used, so one variant can serve every layout.
    Proved proved = prove(scheduling.kernel, scheduling.target, true, inspector, Strides::Any);
    auto found = find_contraction(scheduling.kernel, proved, scheduling.choice.axes, inspector);
    if (const Remark* refusal = std::get_if<Remark>(&found)) {
        if (explains && !refusal->text.empty())
            scheduling.declined.push_back({refusal->location, not_tiled + refusal->text});
        return std::nullopt;
    }
    ProductTiles tiles(std::move(proved), std::get<Contraction>(std::move(found)));
    tiles.remarks_ = remark_on_checks(scheduling.kernel, tiles.proved_.hot, tiles.proved_.edge,
                                      "its range cannot be worked out from the launch's numbers");
    remark_on_updates(scheduling.kernel, false, tiles.remarks_);
    Formula& formula = tiles.formula();
    Block contiguous = tiles.proved_.hot;
    Precondition is_contiguous;
    assume_unit_strides(contiguous, scheduling.kernel, formula, is_contiguous);
    const bool has_rival =
        scheduling.fixed.family.empty() &&
        !traits_of(scheduling.choice, contiguous, analysis::find_accesses(contiguous, formula))
             .strides_in_loop;
    tiles.has_rival_ = has_rival ? is_contiguous.step(formula) : formula.constant(0);
    return tiles;
}

void ProductTiles::decline(Scheduling& scheduling, const std::string& reason) const {
    scheduling.declined.push_back({contraction_.location, not_tiled + reason});
}

ProductTiles::ProductTiles(Proved proved, Contraction contraction)
    : proved_(std::move(proved)), contraction_(std::move(contraction)) {
    Formula& formula = proved_.formula;
    for (int dimension = 0; dimension < 3; ++dimension) {
        const int axis = contraction_.axes[dimension];
        const StepIndex size = formula.number(StepOp::GridSize, axis), low = proved_.box.low[axis],
                        end = formula.minimum(formula.add(proved_.box.high[axis], formula.constant(1)), size);
        extents_[dimension] = formula.subtract(end, low);
        sizes_[axis] = launch_value(formula, fmt::format("size{}", axis), size);
        if (dimension == 2) {
            precondition().require_nonnegative(formula.subtract(extents_[dimension], size));
        } else {
            lows_[dimension] = launch_value(formula, fmt::format("low{}", axis), low);
            sides_[dimension] =
                launch_value(formula, dimension == 0 ? "columns" : "rows", extents_[dimension]);
        }
    }
    trips_ = launch_value(formula, "trips", contraction_.trips);
    precondition().require_one(formula, formula.number(StepOp::Disjoint));
}

void ProductTiles::require_sizes(const std::array<int, 3>& against_rival, const std::array<int, 3>& alone) {
    Formula& formula = proved_.formula;
    const std::array sizes{extents_[0], extents_[1], contraction_.trips};
    for (std::size_t index = 0; index < sizes.size(); ++index) {
        const StepIndex least =
            formula.maximum(formula.multiply(has_rival_, formula.constant(against_rival[index])),
                            formula.constant(alone[index]));
        precondition().require_nonnegative(formula.subtract(sizes[index], least));
    }
}

ExprPtr ProductTiles::first_point(int dimension, const ExprPtr& owned, int side) const {
    return binary(Op::Minimum, owned, sides_[dimension] + -side);
}

Rewrite ProductTiles::ids_at(const Point& point) const {
    std::array<ExprPtr, 3> ids;
    for (int dimension = 0; dimension < 2; ++dimension)
        ids[contraction_.axes[dimension]] = lows_[dimension] + point[dimension];
    ids[contraction_.axes[2]] = query(Query::GlobalId, 2);
    return [ids, sizes = sizes_](const ExprPtr& expr) {
        if (expr->op != Op::GridId && expr->op != Op::GridSize) return expr;
        return (expr->op == Op::GridId ? ids : sizes)[static_cast<std::size_t>(expr->integer)];
    };
}

Block ProductTiles::at(Block block, const Point& point) const {
    transform(block, ids_at(point));
    return block;
}

ExprPtr ProductTiles::fetch(const Contraction::Operand& operand, const ExprPtr& position,
                            const ExprPtr& trip) const {
    const ExprPtr placed = transform(operand.load, ids_at({position, position}));
    return cast(held_type(placed->type), substitute(placed, {{contraction_.trip.get(), trip}}));
}

ExprPtr ProductTiles::runs_along_trips(const Contraction::Operand& operand) const {
    const auto index = [&](int position, int trip) {
        const ExprPtr placed = transform(flat_index(operand.load->pointer(), operand.load->index()),
                                         ids_at({index_constant(position), index_constant(position)}));
        return substitute(placed, {{contraction_.trip.get(), index_constant(trip)}});
    };
    // The guard may be all that makes a load in the index safe.
    if (operand.load->index()->reads_memory && !is_value(operand.load->guard(), 1)) return truth(false);
    return binary(Op::Less, absolute(subtract(index(0, 1), index(0, 0))),
                  absolute(subtract(index(1, 0), index(0, 0))));
}

void ProductTiles::reserve_slots(int count) {
    slot_count_ = count;
    for (const auto& [kept, in_loop] : contraction_.kept)
        slots_.push_back(owned_array(kept->name + "_slots", held_type(kept->type), Space::Private, count));
}

Block ProductTiles::clear_slots() const {
    Block block;
    for (const ExprPtr& array : slots_) {
        for (int slot = 0; slot < slot_count_; ++slot)
            block.push_back(store(array, index_constant(slot), constant(array->type.pointee(), 0)));
    }
    return block;
}

Block ProductTiles::shift_slots(int distance) const {
    Block block;
    for (const ExprPtr& array : slots_) {
        for (int slot = 0; slot + distance < slot_count_; ++slot)
            block.push_back(
                store(array, index_constant(slot),
                      load(array->type.pointee(), array, index_constant(slot + distance), truth(true))));
    }
    return block;
}

Block ProductTiles::start_point(const Point& point, const ExprPtr& is_owned, const ExprPtr& slot) const {
    Block block;
    for (const auto& [kept, in_loop] : contraction_.kept)
        block.push_back(assign(kept, constant(kept->type, 0)));
    Block before = at(contraction_.before, point);
    append(block,
           contraction_.before_is_pure ? std::move(before) : block_of(branch(is_owned, std::move(before))));
    for (std::size_t index = 0; index < slots_.size(); ++index)
        block.push_back(store_slot(slots_[index], slot, contraction_.kept[index].variable));
    remove_dead_code(block);
    return fresh_copy(block);
}

Block ProductTiles::finish_point(const Point& point, const ExprPtr& is_owned, const ExprPtr& slot) const {
    Block block = at(contraction_.setup, point);
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        const VariablePtr& kept = contraction_.kept[index].variable;
        block.push_back(assign(kept, load_slot(kept->type, slots_[index], slot)));
    }
    append(block, at(contraction_.after, point));
    remove_dead_code(block);
    return block_of(branch(is_owned, fresh_copy(block)));
}

Block ProductTiles::step(const Point& point, const ExprPtr& trip, const Exprs& operands) const {
    Block block{assign(contraction_.trip, trip)};
    for (std::size_t index = 0; index < operands.size(); ++index) {
        const VariablePtr& value = contraction_.operands[index].value;
        block.push_back(assign(value, from_held(value->type, operands[index])));
    }
    append(block, at(contraction_.step, point));
    return block;
}

Block ProductTiles::resume_point(const Point& point, const ExprPtr& slot, Block trips) const {
    Block block = at(contraction_.setup, point), stores;
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        const auto& [kept, in_loop] = contraction_.kept[index];
        if (!in_loop) continue;
        block.push_back(assign(kept, load_slot(kept->type, slots_[index], slot)));
        stores.push_back(store_slot(slots_[index], slot, kept));
    }
    append(block, std::move(trips));
    append(block, std::move(stores));
    remove_dead_code(block);
    return block;
}

ExprPtr ProductTiles::offset(int dimension) const {
    return grid_id(contraction_.axes[dimension]);
}

void ProductTiles::settle_offsets(Block& block) {
    transform(block, [](const ExprPtr& expr) { return expr->op == Op::GridId ? index_constant(0) : expr; });
}

/// They are numbered along the whole rows outside the box, and then along the ends of its own rows.
Statement ProductTiles::edge_points() {
    Formula& formula = proved_.formula;
    const StepIndex width = formula.number(StepOp::GridSize, contraction_.axes[0]),
                    height = formula.number(StepOp::GridSize, contraction_.axes[1]),
                    inside = formula.multiply(extents_[0], extents_[1]),
                    outside = formula.subtract(formula.multiply(width, height), inside);
    precondition().require_nonnegative(formula.subtract(
        formula.multiply(inside, formula.constant(limits::products::edge_points_per_point)), outside));
    const VariablePtr number = variable("edge_point", int64);
    const ExprPtr &columns = sizes_[contraction_.axes[0]], &rows = sizes_[contraction_.axes[1]];
    Block block;
    const ExprPtr in_whole_rows = let(block, "in_whole_rows", (rows - sides_[1]) * columns),
                  is_whole = let(block, "is_whole", binary(Op::Less, read(number), in_whole_rows)),
                  rest = let(block, "rest", select(is_whole, read(number), read(number) - in_whole_rows)),
                  length = let(block, "length", select(is_whole, columns, columns - sides_[0])),
                  line = let(block, "line", rest / length), place = let(block, "place", rest - line * length);
    const auto skipping_box = [&](int dimension, const ExprPtr& count) {
        const ExprPtr position = count - lows_[dimension];
        return select(binary(Op::Less, count, lows_[dimension]), position, position + sides_[dimension]);
    };
    const Point point{let(block, "column", select(is_whole, place - lows_[0], skipping_box(0, place))),
                      let(block, "row", select(is_whole, skipping_box(1, line), line))};
    Block edge = fresh_copy(proved_.edge);
    finish_checks(edge);
    append(block, at(std::move(edge), point));
    const ExprPtr across = query(Query::GlobalSize, 0);
    Statement loop = count(number, query(Query::GlobalId, 1) * across + query(Query::GlobalId, 0),
                           launch_value(formula, "edge_points", outside),
                           across * query(Query::GlobalSize, 1), std::move(block));
    loop.rarely_repeats = true;
    return loop;
}

Variant ProductTiles::finish(Block body, const Tile& tile, const std::array<StepIndex, 2>& items, int group,
                             const Inspector& inspector) {
    if (proved_.has_edges) body.push_back(edge_points());
    inspector.run("remove-dead-code", remove_dead_code, body);
    const StepIndex one = formula().constant(1), group_step = formula().constant(group),
                    holds = precondition().step(formula());
    return {.remarks = remarks_,
            .body = std::move(body),
            .formula = formula(),
            .precondition = holds,
            .items = {items[0], items[1], extents_[2]},
            .group = {group_step, one, one},
            .axes = contraction_.axes,
            .needs_group = true,
            .restrict_pointers = true,
            .tile = tile,
            .has_edges = proved_.has_edges};
}

}  // namespace clary::passes
