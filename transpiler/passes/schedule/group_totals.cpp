#include "transpiler/passes/schedule/group_totals.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/shared_arrays.hpp"
#include "transpiler/passes/simplify/collectives.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/promote_updates.hpp"

namespace clary::passes {
namespace {
namespace group_totals {

using namespace ir;
using namespace limits::gpu;

int groups_per_unit(const Scheduling& scheduling) {
    return scheduling.fixed.size > 0 ? scheduling.fixed.size : looping_groups_per_unit;
}

/// The dimensions to loop along, so that totals stay on their elements. Where they differ, the first is
/// preferred.
unsigned looped_dimensions(const std::vector<SharedArray>& arrays) {
    std::vector<unsigned> totals;
    for (const SharedArray& array : arrays)
        totals.insert(totals.end(), array.totals.begin(), array.totals.end());
    std::stable_partition(totals.begin(), totals.end(), [](unsigned omitted) { return (omitted & 1U) != 0; });
    unsigned looped = 7;
    for (const unsigned omitted : totals) looped = (looped & omitted) != 0 ? looped & omitted : looped;
    return looped;
}

/// A group is a line of work-items, which stands for a few rows of the launch that the body was written for.
class Looper {
public:
    Looper(Variant& variant, const Scheduling& scheduling, const std::vector<SharedArray>& arrays)
        : variant_(variant),
          formula_(variant.formula),
          scheduling_(scheduling),
          arrays_(arrays),
          looped_(looped_dimensions(arrays)),
          needed_(variant.items) {
        sides_ = {row_width(), 0, number(1)};
        sides_[1] = formula_.divide(number(looping_group), sides_[0]);
        position_ = let(start_, "position", cast(int32, query(Query::LocalId, 0)));
        width_ = value("row_width", sides_[0]);
        member_ = variant.rank == 1
                      ? position_
                      : let(start_, "member", binary(Op::Remainder, position_, cast(int32, width_)));
    }

    /// Gives the arrays that have totals.
    VariableSet loop_over_grid() {
        choose_groups();
        const std::array within{cast(int64, member_),
                                cast(int64, binary(Op::Divide, position_, cast(int32, width_))),
                                index_constant(0)};
        for (VariablePtr& id : ids_) id = variable("item", int64);
        Block& body = variant_.body;
        transform(body, [&](const ExprPtr& expr) {
            return expr->op == Op::Query && expr->query == Query::GlobalId
                       ? read(ids_.at(static_cast<std::size_t>(expr->integer)))
                       : expr;
        });
        for (int dimension = 0; dimension < variant_.rank; ++dimension) {
            const ExprPtr first =
                add(multiply(query(Query::GroupId, dimension), value("side", sides_[dimension])),
                    within.at(dimension));
            if (!loops_along(dimension)) {
                start_.push_back(assign(ids_[dimension], first));
                continue;
            }
            body = block_of(count(ids_[dimension], first, value("items", needed_[dimension]),
                                  value("stride", formula_.multiply(groups_[dimension], sides_[dimension])),
                                  std::move(body)));
        }
        variant_.items = {formula_.multiply(groups_[0], number(looping_group)), groups_[1], groups_[2]};
        variant_.group = {number(looping_group), number(1), number(1)};
        variant_.needs_group = true;
        return promote_updates(body);
    }

    /// Takes out the atomics after the loop that a whole row or group has on one element, and has one
    /// work-item make each.
    void combine_totals() {
        Block rest, writes;
        for (Statement& statement : variant_.body) {
            const std::optional<Op> combine =
                statement.kind == StatementKind::If && statement.body.size() == 1
                    ? commuting_operation(statement.body[0])
                    : std::nullopt;
            if (!combine || follows(statement.body[0], 0)) {
                rest.push_back(std::move(statement));
                continue;
            }
            Statement& atomic = statement.body[0];
            const bool by_rows = follows(atomic, 1);
            const VariablePtr total = variable("total", atomic.value()->type);
            end_.push_back(reduce_in_group(total, *combine, atomic.value(), by_rows ? width_ : nullptr));
            atomic.value() = read(total);
            statement.condition() =
                both(binary(Op::Equal, by_rows ? member_ : position_, constant(int32, 0)),
                     binary(Op::NotEqual, read(total), identity_of(*combine, total->type)));
            writes.push_back(std::move(statement));
        }
        variant_.body = std::move(rest);
        append(end_, std::move(writes));
    }

    /// Sends the other atomics to local memory, in the launches where that pays. Gives the arrays that may go
    /// there.
    VariableSet use_local_copies(bool has_totals) {
        std::vector<const SharedArray*> copied;
        for (const SharedArray& array : arrays_) {
            const auto updates = [&](const Statement& statement) {
                return statement.kind == StatementKind::Atomic &&
                       statement.pointer()->variable == array.variable;
            };
            if (array.why_no_copies.empty() && any_statement(variant_.body, updates))
                copied.push_back(&array);
        }
        if (copied.empty()) return {};
        const std::size_t bytes = std::min(
            local_copy_bytes,
            std::min(scheduling_.target.local_bytes * 3 / 4, all_local_copies_bytes) / copied.size());
        VariableSet variables;
        Block merging;
        StepIndex any_pays = number(0);
        for (const SharedArray* array : copied) {
            const std::size_t capacity = bytes / size_of(array->variable->type.pointee());
            if (capacity == 0) continue;
            any_pays = formula_.maximum(any_pays, copy_locally(*array, static_cast<std::int64_t>(capacity),
                                                               !has_totals && copied.size() == 1, merging));
            variables.insert(array->variable.get());
        }
        if (!has_totals) require_positive(variant_, any_pays);
        start_.push_back(local_barrier());
        end_.push_back(local_barrier());
        append(end_, std::move(merging));
        return variables;
    }

    void finish() {
        append(start_, std::move(variant_.body));
        append(start_, std::move(end_));
        variant_.body = std::move(start_);
    }

private:
    StepIndex number(std::int64_t constant) { return formula_.constant(constant); }
    ExprPtr value(const std::string& name, StepIndex step) const {
        return launch_value(formula_, name, step);
    }
    bool loops_along(int dimension) const { return (looped_ >> dimension & 1U) != 0; }

    bool follows(const Statement& atomic, int dimension) const {
        const auto is_id = [&](const Expr& expr) { return expr.variable == ids_.at(dimension); };
        return any_expr(atomic.index(), is_id) || any_expr(atomic.pointer(), is_id);
    }

    /// The least power of two that is at least `wanted`, up to the size of a group.
    StepIndex power_of_two(StepIndex wanted) {
        StepIndex power = number(1);
        for (int half = 1; half < looping_group; half *= 2)
            power = formula_.add(power,
                                 formula_.multiply(number(half), formula_.at_most(number(half + 1), wanted)));
        return power;
    }

    StepIndex row_width() {
        if (variant_.rank == 1) return number(looping_group);
        const StepIndex usual =
            loops_along(0)
                ? formula_.maximum(formula_.divide(needed_[0], number(trips_along_row)), number(warp))
                : number(std::int64_t{2} * warp);
        return formula_.maximum(power_of_two(formula_.minimum(needed_[0], usual)),
                                formula_.divide(number(looping_group), power_of_two(needed_[1])));
    }

    void choose_groups() {
        StepIndex left =
            formula_.multiply(formula_.number(StepOp::ComputeUnits), number(groups_per_unit(scheduling_)));
        for (const bool loops : {false, true}) {
            for (int dimension = 2; dimension >= 0; --dimension) {
                if (loops_along(dimension) != loops) continue;
                const StepIndex all =
                    formula_.maximum(formula_.divide_up(needed_[dimension], sides_[dimension]), number(1));
                groups_[dimension] = loops ? formula_.minimum(all, left) : all;
                left = formula_.maximum(formula_.divide(left, groups_[dimension]), number(1));
            }
        }
    }

    /// Gives whether a launch uses the copy. A very small array gets several, so that fewer work-items
    /// collide.
    StepIndex copy_locally(const SharedArray& array, std::int64_t capacity, bool is_certain, Block& merging) {
        Formula& f = formula_;
        const std::string& name = array.variable->name;
        const StepIndex one = number(1), span = span_of(scheduling_.kernel, *array.variable, f);
        const StepIndex groups = f.multiply(groups_[0], f.multiply(groups_[1], groups_[2]));
        const StepIndex updates =
            f.divide(effort_of(scheduling_.proved.value().hot, {array.variable.get()}, f).updates, groups);
        const StepIndex room =
            f.minimum(number(capacity), f.divide(updates, number(updates_per_local_element)));
        const StepIndex pays = f.minimum(f.at_most(one, span), f.at_most(span, room));
        // An odd distance puts the same element of each copy in a bank of its own.
        const StepIndex pitch = f.add(f.multiply(f.divide(f.maximum(span, one), number(2)), number(2)), one);
        const StepIndex count = f.maximum(f.minimum(f.divide(room, pitch), number(warp)), one);
        const ExprPtr apart = value(name + "_pitch", pitch),
                      used = value(name + "_copies_span",
                                   f.multiply(pays, f.add(span, f.multiply(f.subtract(count, one), pitch))));

        const ExprPtr copies = read(
            std::make_shared<Variable>(Variable{.name = name + "_copies",
                                                .type = array.variable->type.pointee().pointer(Space::Local),
                                                .fixed = true,
                                                .length = static_cast<std::size_t>(capacity)}));
        const ExprPtr own =
            let(start_, name + "_copy",
                multiply(
                    cast(int64, binary(Op::Remainder, position_, cast(int32, value(name + "_count", count)))),
                    apart));
        const ExprPtr position = cast(int64, position_), step = index_constant(looping_group);
        const VariablePtr cleared = variable("element", int64), element = variable("element", int64);
        start_.push_back(
            ir::count(cleared, position, used, step, cleared_element(array, copies, read(cleared))));

        const ExprPtr is_used = is_certain ? truth(true) : binary(Op::Greater, used, index_constant(0));
        for_each_block(variant_.body, [&](Block& block) {
            for (Statement& statement : block) {
                if (statement.kind != StatementKind::Atomic ||
                    statement.pointer()->variable != array.variable)
                    continue;
                Statement local = statement;
                local.pointer() = copies;
                local.index() = add(own, statement.index());
                statement = is_value(is_used, 1) ? local : branch(is_used, {local}, {statement});
            }
        });

        Block sums;
        for (const UpdatedField& field : array.fields) {
            const VariablePtr total = variable("total", field.type), at = variable("at", int64);
            const ExprPtr nothing = identity_of(field.combine, field.type),
                          amount = load(field.type, copies, read(at), truth(true), field.member);
            append(sums, {assign(total, nothing),
                          ir::count(at, read(element), used, apart,
                                    {assign(total, binary(field.combine, read(total), amount))}),
                          commuting_atomic(field.combine,
                                           {read(array.variable), read(element),
                                            binary(Op::NotEqual, read(total), nothing)},
                                           field.member, read(total))});
        }
        merging.push_back(ir::count(element, position, value(name + "_span", f.multiply(pays, span)), step,
                                    std::move(sums)));
        return pays;
    }

    Variant& variant_;
    Formula& formula_;
    const Scheduling& scheduling_;
    const std::vector<SharedArray>& arrays_;
    unsigned looped_;
    std::array<StepIndex, 3> needed_;   ///< The work-items that the body was written for.
    std::array<StepIndex, 3> sides_{};  ///< Those of them that a group stands for at a time.
    std::array<StepIndex, 3> groups_{};
    std::array<VariablePtr, 3> ids_;
    ExprPtr position_;  ///< In the group.
    ExprPtr width_;     ///< Of a row of the group.
    ExprPtr member_;    ///< The position in that.
    Block start_;
    Block end_;
};

}  // namespace group_totals
}  // namespace

std::optional<Variant> combine_on_gpu(Scheduling& scheduling, const Inspector& inspector,
                                      VariantBuilder build, Combined form) {
    if (scheduling.target.kind != manifest::DeviceKind::Gpu) return std::nullopt;
    SharedUpdates shared(scheduling, form);
    if (!shared.is_promising()) {
        remark_on_the_rest(shared.arrays, {}, scheduling.declined);
        return std::nullopt;
    }
    // Each variant slows the build. A large body is not held up by its loads, and scattered atomics are
    // bearable.
    ScheduleChoice& choice = shared.scheduling.choice;
    if (ir::size_of(shared.scheduling.proved.value().hot) > limits::gpu::largest_wide_loop ||
        (form == Combined::Unaligned && choice.has_long_loops))
        choice = narrowed(choice);
    if (form == Combined::AnyLayout &&
        std::ranges::all_of(shared.arrays, [](const SharedArray& array) { return array.totals.empty(); }))
        return std::nullopt;
    std::optional<Variant> variant = affordable_variant(shared.scheduling, inspector, build);
    if (form == Combined::Wide && (!variant || (variant->access_bytes == 0 && !choice.has_long_loops)))
        return std::nullopt;
    if (!variant) variant = build(shared.scheduling, narrowed(choice), inspector);

    group_totals::Looper looper(*variant, shared.scheduling, shared.arrays);
    ir::VariableSet combined = looper.loop_over_grid();
    require_positive(*variant, overlap_no_other(combined, variant->formula));
    std::erase_if(combined, [&](const ir::Variable* array) {
        return std::ranges::none_of(shared.arrays, [&](const SharedArray& one) {
            return one.variable.get() == array && !one.totals.empty();
        });
    });
    const bool has_totals = !combined.empty();
    looper.combine_totals();
    ir::VariableSet copied = looper.use_local_copies(has_totals);
    require_positive(*variant, overlap_no_other(copied, variant->formula));
    looper.finish();
    inspector.run("remove-dead-code", remove_dead_code, variant->body);
    inspector.run("lower-collectives", lower_collectives, variant->body,
                  GroupFacts{manifest::DeviceKind::Gpu, limits::gpu::looping_group});

    if (has_totals)
        variant->combining =
            "; " + name_arrays(shared.arrays, combined) + "totalled in each work-item and group";
    if (!copied.empty())
        variant->combining += "; " + name_arrays(shared.arrays, copied) + "updated in local copies" +
                              (has_totals || copied.size() > 1 ? ", if small" : "");
    combined.merge(copied);
    remark_on_the_rest(shared.arrays, combined, scheduling.declined);
    if (combined.empty()) return std::nullopt;

    remark_on_the_rest(shared.arrays, combined, variant->remarks);
    if (form != Combined::Unaligned) return variant;
    scheduling.declined.push_back({shared.arrays[0].location,
                                   has_totals ? why_not_totalled
                                              : "updates do not go to local copies: the arrays are too large "
                                                "for that, or for so few updates, or overlap or are strided",
                                   true});
    if (has_totals) scheduling.choice = narrowed(scheduling.choice);
    return variant;
}

std::string describe_looping_groups(const Scheduling& scheduling, const Variant& variant) {
    return fmt::format(
        "neighbouring work-items along axis {}; {} at a time{}{}; up to {} groups of {} for each compute "
        "unit, which loop over the grid",
        variant.axes[0], variant.tile.points() > 1 ? describe_points(variant.tile) : "one point",
        variant.access_bytes > 0 ? fmt::format(", with {}-byte accesses", variant.access_bytes) : "",
        describe_extras(variant), group_totals::groups_per_unit(scheduling), limits::gpu::looping_group);
}

}  // namespace clary::passes
