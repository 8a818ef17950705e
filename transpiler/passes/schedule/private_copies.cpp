#include "transpiler/passes/schedule/private_copies.hpp"

#include <algorithm>
#include <span>

#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/shared_arrays.hpp"
#include "transpiler/passes/simplify/collectives.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/promote_updates.hpp"

namespace clary::passes {
namespace {
namespace private_copies {

using namespace ir;
using namespace limits::cpu;

/// One operand of each of the statements, as a vector.
ExprPtr side_by_side(std::span<const Statement> lanes, std::size_t operand) {
    Exprs parts;
    for (const Statement& statement : lanes) parts.push_back(statement.args[operand]);
    const Type type = parts[0]->type.with_lanes(static_cast<int>(parts.size()));
    bool is_whole = parts[0]->op == Op::Swizzle && parts[0]->operand()->type == type;
    for (int index = 0; is_whole && index < type.lanes; ++index)
        is_whole = same(parts[index], lane(parts[0]->operand(), index));
    return is_whole ? parts[0]->operand() : construct(type, std::move(parts));
}

/// A scalar if all the lanes have the same one.
ExprPtr guard_of(std::span<const Statement> lanes) {
    const bool is_shared =
        std::ranges::all_of(lanes, [&](const Statement& one) { return same(one.guard(), lanes[0].guard()); });
    return is_shared ? lanes[0].guard() : side_by_side(lanes, 2);
}

/// Vectorising leaves an atomic for each lane. Where those are `stride` elements apart, `join` may replace
/// them.
void join_lanes(Block& body, int width, int stride,
                const std::function<bool(std::span<const Statement>, Block&)>& join) {
    const auto are_lanes = [&](std::span<const Statement> run) {
        int position = 0;
        return std::ranges::all_of(run, [&](const Statement& one) {
            return commuting_operation(one) && one.atomic == run[0].atomic && one.member == run[0].member &&
                   std::ranges::none_of(one.args, &Expr::reads_memory) &&
                   same(one.pointer(), run[0].pointer()) &&
                   same(one.index(), add(run[0].index(), index_constant(Integer{stride} * position++)));
        });
    };
    for_each_block(body, [&](Block& block) {
        Block out;
        for (std::span<Statement> rest = block; !rest.empty();) {
            const bool is_joined = width > 1 && std::ssize(rest) >= width && are_lanes(rest.first(width)) &&
                                   join(rest.first(width), out);
            if (!is_joined) out.push_back(std::move(rest[0]));
            rest = rest.subspan(is_joined ? width : 1);
        }
        block = std::move(out);
    });
}

/// Lanes that update one element take one atomic between them.
void join_totals(Block& body, int width) {
    join_lanes(body, width, 0, [](std::span<const Statement> lanes, Block& out) {
        const Op combine = commuting_operation(lanes[0]).value();
        ExprPtr amounts = side_by_side(lanes, 3), guard = guard_of(lanes);
        const ExprPtr nothing = identity_of(combine, amounts->type);
        // Python's min and max pass over a nan only on their right.
        if (amounts->type.is_float() && (combine == Op::Minimum || combine == Op::Maximum))
            amounts = binary(combine, nothing, amounts);
        if (guard->type.is_vector()) amounts = select(guard, amounts, nothing);
        const VariablePtr held = variable("amounts", amounts->type, true);
        out.push_back(assign(held, amounts));
        out.push_back(commuting_atomic(combine, access_of(lanes[0]), lanes[0].member,
                                       across_lanes(combine, read(held))));
        // With no lane active, the element may not exist.
        out.back().guard() = guard;
        if (guard->type.is_vector()) out.back().guard() = named(Op::Support, boolean, "any", {guard});
        return true;
    });
}

Statement plain_update(const Statement& atomic, const ExprPtr& copy, const ExprPtr& guard,
                       const ExprPtr& amount) {
    const ExprPtr old = load(amount->type, copy, atomic.index(), guard, atomic.member);
    return {.kind = StatementKind::Store,
            .args = {copy, atomic.index(), guard, binary(commuting_operation(atomic).value(), old, amount)},
            .member = atomic.member,
            .location = atomic.location};
}

void redirect(Block& body, int width, const Substitution& copies) {
    const auto copy_for = [&](const Statement& statement) -> ExprPtr {
        const auto found = statement.kind == StatementKind::Atomic
                               ? copies.find(statement.pointer()->variable.get())
                               : copies.end();
        return found == copies.end() ? nullptr : found->second;
    };
    join_lanes(body, width, 1, [&](std::span<const Statement> lanes, Block& out) {
        const ExprPtr copy = copy_for(lanes[0]);
        if (!copy || !lanes[0].member.empty()) return false;
        out.push_back(plain_update(lanes[0], copy, guard_of(lanes), side_by_side(lanes, 3)));
        return true;
    });
    for_each_block(body, [&](Block& block) {
        for (Statement& statement : block) {
            if (const ExprPtr copy = copy_for(statement))
                statement = plain_update(statement, copy, statement.guard(), statement.value());
        }
    });
}

/// Gives a variant a few work-items, each with copies of some arrays. A lone one updates the arrays
/// themselves.
class Copier {
public:
    Copier(Variant& variant, const Scheduling& scheduling, std::vector<SharedArray> arrays,
           const VariableSet& variables)
        : variant_(variant), formula_(variant.formula), arrays_(std::move(arrays)), bytes_(number(0)) {
        for (const SharedArray& array : arrays_) {
            const StepIndex span = spans_.emplace_back(span_of(scheduling.kernel, *array.variable, formula_));
            require_positive(variant, formula_.add(span, number(1)));
            starts_.push_back(bytes_);
            const manifest::Parameter& parameter = scheduling.kernel.parameters[array.variable->parameter];
            StepIndex elements = parameter.kind == manifest::ParameterKind::Array ? number(1) : span;
            for (int axis = 0; parameter.kind == manifest::ParameterKind::Array && axis < parameter.rank;
                 ++axis)
                elements = formula_.multiply(
                    elements, formula_.number(StepOp::Extent, array.variable->parameter, axis));
            are_dense_.push_back(formula_.equal(elements, span));
            const StepIndex bytes = formula_.multiply(
                span, number(static_cast<std::int64_t>(size_of(array.variable->type.pointee()))));
            bytes_ = formula_.add(bytes_, formula_.multiply(formula_.divide_up(bytes, number(copy_alignment)),
                                                            number(copy_alignment)));
        }
        choose_count(effort_of(scheduling.proved.value().hot, variables, formula_),
                     std::max(scheduling.fixed.size, 1));
    }

    void rewrite() {
        const StepIndex size = formula_.multiply(
            formula_.at_most(number(2), count_),
            formula_.add(number(std::int64_t{stripes} * copy_alignment), formula_.multiply(count_, bytes_)));
        const ExprPtr scratch = read(
            std::make_shared<Variable>(Variable{.name = "scratch",
                                                .type = Type{.scalar = Scalar::UInt8}.pointer(Space::Global),
                                                .fixed = true,
                                                .step = size}));
        Block body, clearing, merging;
        own_ = let(body, "copy", query(Query::GlobalId, 0));
        copies_ = value("copies", count_);
        locks_ = let(merging, "locks", cast(uint64.pointer(Space::Global), scratch));
        const ExprPtr has_copies = binary(Op::Greater, copies_, index_constant(1));
        const ExprPtr first = add(index_constant(Integer{stripes} * copy_alignment),
                                  multiply(own_, value("copy_bytes", bytes_)));
        Substitution targets;
        for (std::size_t index = 0; index < arrays_.size(); ++index) {
            const SharedArray& array = arrays_[index];
            const std::string& name = array.variable->name;
            const ExprPtr start = cast(array.variable->type,
                                       add(scratch, add(first, value(name + "_copy_start", starts_[index]))));
            const ExprPtr copy = targets[array.variable.get()] =
                let(body, name + "_copy", select(has_copies, start, read(array.variable)));
            const ExprPtr span = value(name + "_span", spans_[index]);
            const VariablePtr element = variable("element", int64);
            clearing.push_back(count(element, index_constant(0), span, index_constant(1),
                                     cleared_element(array, copy, read(element))));
            merge(array, copy, span, value(name + "_is_dense", are_dense_[index]), merging);
        }
        redirect(variant_.body, variant_.tile.lanes, targets);
        body.push_back(branch(has_copies, std::move(clearing)));
        body.push_back(share_of_work(std::move(variant_.body)));
        body.push_back(branch(has_copies, std::move(merging)));
        variant_.body = std::move(body);
        variant_.items = {count_, number(1), number(1)};
        variant_.group.fill(number(1));
        variant_.needs_group = true;
    }

private:
    StepIndex number(std::int64_t constant) { return formula_.constant(constant); }
    ExprPtr value(const std::string& name, StepIndex step) const {
        return launch_value(formula_, name, step);
    }

    /// Compares the likely times of one work-item, of copies, and of the atomics of a later variant.
    void choose_count(const Effort& effort, int copies_per_core) {
        Formula& f = formula_;
        const StepIndex cores = f.number(StepOp::ComputeUnits), one = number(1);
        const StepIndex most =
            f.maximum(f.minimum(f.multiply(cores, number(copies_per_core)),
                                f.divide(number(most_scratch_bytes), f.maximum(bytes_, one))),
                      one);
        const auto with_updates = [&](int cost) {
            return f.add(effort.operations, f.multiply(effort.updates, number(cost)));
        };
        const StepIndex alone = with_updates(plain_update_cost);
        const StepIndex with_copies = f.add(
            f.add(f.divide(alone, f.minimum(most, cores)), f.multiply(bytes_, number(copied_byte_cost))),
            number(second_core_cost));
        const StepIndex with_atomics =
            f.add(f.divide(with_updates(atomic_cost), cores), number(second_core_cost));
        count_ = f.maximum(f.multiply(most, f.at_most(with_copies, alone)), one);
        require_positive(variant_, f.at_most(f.minimum(alone, with_copies), with_atomics));
    }

    /// Does the work of every so many of the work-items that the body was written for.
    Statement share_of_work(Block body) {
        const VariablePtr part = variable("part", int64);
        Block steps;
        std::array<ExprPtr, 3> ids;
        StepIndex parts = number(1);
        for (int dimension = 0; dimension < 3; ++dimension) {
            const ExprPtr before = binary(Op::Divide, read(part), value("parts", parts));
            ids[dimension] =
                let(steps, "item", binary(Op::Remainder, before, value("items", variant_.items[dimension])));
            parts = formula_.multiply(parts, variant_.items[dimension]);
        }
        transform(body, [&](const ExprPtr& expr) {
            return expr->op == Op::Query && expr->query == Query::GlobalId
                       ? ids.at(static_cast<std::size_t>(expr->integer))
                       : expr;
        });
        append(steps, std::move(body));
        Statement loop = count(part, own_, value("parts", parts), copies_, std::move(steps));
        loop.rarely_repeats = true;
        return loop;
    }

    /// Adds the copy to the array a stripe at a time, under that stripe's lock. Work-items start at different
    /// ones.
    void merge(const SharedArray& array, const ExprPtr& copy, const ExprPtr& span, const ExprPtr& is_dense,
               Block& out) const {
        const auto divide_up = [](const ExprPtr& a, const ExprPtr& b) {
            return binary(Op::Divide, add(a, subtract(b, index_constant(1))), b);
        };
        const ExprPtr length = let(
            out, "stripe_length",
            binary(Op::Maximum, divide_up(span, index_constant(stripes)), index_constant(shortest_stripe)));
        const ExprPtr used = let(out, "stripes", divide_up(span, length));
        const VariablePtr turn = variable("turn", int64), seen = variable("seen", uint64);
        Block body;
        const ExprPtr stripe = let(
            body, "stripe",
            binary(Op::Remainder, add(read(turn), binary(Op::Divide, multiply(own_, used), copies_)), used));
        const ExprPtr first = let(body, "first", multiply(stripe, length)),
                      stop = let(body, "stop", binary(Op::Minimum, add(first, length), span));
        // What lies between the elements of a strided array has to keep its bits.
        const auto add_stripe = [&](bool has_gaps) {
            const VariablePtr element = variable("element", int64);
            Block sums;
            for (const UpdatedField& field : array.fields) {
                const ExprPtr amount =
                    let(sums, "amount", load(field.type, copy, read(element), truth(true), field.member));
                const Access place{read(array.variable), read(element),
                                   has_gaps
                                       ? binary(Op::NotEqual, amount, identity_of(field.combine, field.type))
                                       : truth(true)};
                sums.push_back(plain_update(commuting_atomic(field.combine, place, field.member, amount),
                                            place.pointer, place.guard, amount));
            }
            return block_of(count(element, first, stop, index_constant(1), std::move(sums)));
        };
        // Scratch memory starts with any contents, so a lock is held only while it has this one unlikely
        // value.
        const ExprPtr held = constant(uint64, 0x6c3b'91d4'7a0e'c5f2);
        const auto swap_lock = [&](const ExprPtr& state, std::vector<VariablePtr> old) {
            return Statement{
                .kind = StatementKind::Atomic,
                .targets = std::move(old),
                .args = {locks_, multiply(stripe, index_constant(copy_alignment / 8)), truth(true), state},
                .atomic = AtomicOp::Exchange};
        };
        const Statement fence{.kind = StatementKind::Fence,
                              .args = {named(Op::Symbol, int32, "CLK_GLOBAL_MEM_FENCE")}};
        append(body,
               {assign(seen, held),
                {.kind = StatementKind::While,
                 .args = {binary(Op::Equal, read(seen), held)},
                 .body = {swap_lock(held, {seen})}},
                fence,
                branch(binary(Op::Greater, is_dense, index_constant(0)), add_stripe(false), add_stripe(true)),
                fence,
                swap_lock(constant(uint64, 0), {})});
        out.emplace_back(count(turn, index_constant(0), used, index_constant(1), std::move(body)))
            .rarely_repeats = true;
    }

    Variant& variant_;
    Formula& formula_;
    std::vector<SharedArray> arrays_;
    std::vector<StepIndex> spans_;
    std::vector<StepIndex> are_dense_;
    std::vector<StepIndex> starts_;  ///< Of each array's copy, in bytes from that of the first.
    StepIndex bytes_;                ///< Of one work-item's copies.
    StepIndex count_ = 0;
    ExprPtr own_;
    ExprPtr copies_;
    ExprPtr locks_;
};

/// Whether a long loop runs between the updates, which gains more from lanes than they lose.
bool mostly_computes(const Block& body) {
    return any_statement(body, [](const Statement& loop) {
        return analysis::is_long_loop(loop) && !contains(loop.body, StatementKind::Atomic);
    });
}

/// Atomics rule out lanes for a small body, but those that become updates of whole vectors need not.
void choose_as_for_stores(Scheduling& scheduling) {
    Proved stores = scheduling.proved.value();
    for_each_block(stores.hot, [](Block& block) {
        for (Statement& statement : block) {
            if (commuting_operation(statement)) statement.kind = StatementKind::Store;
        }
    });
    scheduling.choice = cpu_schedules.choose(scheduling, stores);
    // One register's additions would each wait for the last.
    Tile& tile = scheduling.choice.tile;
    if (tile.lanes == usual_lanes && !scheduling.choice.has_long_loops &&
        size_of(stores.hot) < limits::small_body && !fixes_tile(scheduling.fixed))
        tile.lanes *= registers_in_loops;
}

}  // namespace private_copies
}  // namespace

std::optional<Variant> combine_on_cpu(Scheduling& scheduling, const Inspector& inspector,
                                      VariantBuilder build, Combined form) {
    SharedUpdates shared(scheduling, form);
    if (!shared.is_promising()) {
        remark_on_the_rest(shared.arrays, {}, scheduling.declined);
        return std::nullopt;
    }
    std::vector<SharedArray> copied;
    ir::VariableSet in_copies;
    for (SharedArray& array : shared.arrays) {
        if (!scheduling.target.has_int64_atomics && array.why_no_copies.empty())
            array.why_no_copies = "merging copies takes 64-bit atomics";
        if (!array.moves_along_rows || !array.why_no_copies.empty()) continue;
        copied.push_back(array);
        in_copies.insert(array.variable.get());
    }
    if (form == Combined::Wide && (std::ranges::none_of(shared.arrays, &SharedArray::scatters) ||
                                   private_copies::mostly_computes(shared.scheduling.proved.value().hot)))
        private_copies::choose_as_for_stores(shared.scheduling);
    std::optional<Variant> wide = affordable_variant(shared.scheduling, inspector, build);
    Variant variant =
        wide ? std::move(*wide) : build(shared.scheduling, narrowed(shared.scheduling.choice), inspector);

    inspector.run("join-totals", private_copies::join_totals, variant.body, variant.tile.lanes);
    ir::VariableSet combined = promote_updates(variant.body);
    inspector.inspect("promote-updates", variant.body);
    require_positive(variant, overlap_no_other(combined, variant.formula));
    std::erase_if(combined, [&](const ir::Variable* array) {
        return in_copies.contains(array) || std::ranges::none_of(shared.arrays, [&](const SharedArray& one) {
                   return one.variable.get() == array;
               });
    });
    if (!combined.empty())
        variant.combining = "; " + name_arrays(shared.arrays, combined) + "totalled in each work-item";
    if (!copied.empty()) {
        private_copies::Copier(variant, shared.scheduling, copied, in_copies).rewrite();
        // Without `restrict`, each update makes the next one load its operands again.
        variant.restrict_pointers |= form == Combined::Wide;
        require_positive(variant, form == Combined::Wide ? variant.formula.number(ir::StepOp::Disjoint)
                                                         : overlap_no_other(in_copies, variant.formula));
        variant.combining += "; " + name_arrays(copied, in_copies) + "updated in private copies";
        if (scheduling.fixed.size > 1)
            variant.combining += ", " + std::to_string(scheduling.fixed.size) + " for each core";
    }
    inspector.run("remove-dead-code", remove_dead_code, variant.body);
    combined.merge(in_copies);
    remark_on_the_rest(shared.arrays, combined, scheduling.declined);
    if (combined.empty()) return std::nullopt;

    remark_on_the_rest(shared.arrays, combined, variant.remarks);
    if (form != Combined::Wide) return variant;
    scheduling.declined.push_back({shared.arrays[0].location,
                                   copied.empty()
                                       ? why_not_totalled
                                       : "updates do not go to private copies: the arrays are large for so "
                                         "few updates, overlap or run backwards, or there is no room",
                                   true});
    scheduling.choice = narrowed(scheduling.choice);
    return variant;
}

}  // namespace clary::passes
