#include "transpiler/passes/schedule/shared_arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

#include "transpiler/analysis/definitions.hpp"
#include "transpiler/analysis/scopes.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/builtins.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/sharing.hpp"
#include "transpiler/passes/simplify/collectives.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/simplify/promote_updates.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"

namespace clary::passes {
namespace {
namespace shared_arrays {

using namespace ir;

bool is_global_atomic(const Statement& statement) {
    return statement.kind == StatementKind::Atomic && statement.pointer()->type.space == Space::Global;
}

/// Makes atomics name their array itself, add in place of subtracting, and leave the loads to assignments,
/// where a tile can widen them.
void simplify_atomics(Block& body) {
    const analysis::BodyFacts facts(body);
    const analysis::Definitions definitions(body, facts);
    for_each_block(body, [&](Block& block) {
        Block out;
        for (Statement& statement : block) {
            if (commuting_operation(statement)) {
                statement.value() = amount_of(statement);
                if (statement.atomic == AtomicOp::Subtract) statement.atomic = AtomicOp::Add;
                if (const ExprPtr pointer = definitions.resolved(statement.pointer());
                    !pointer->reads_memory) {
                    if (pointer->op == Op::Add) statement.index() = add(pointer->right(), statement.index());
                    statement.pointer() = pointer->op == Op::Add ? pointer->left() : pointer;
                }
                for (ExprPtr* operand : {&statement.index(), &statement.value()}) {
                    if ((*operand)->reads_memory)
                        *operand = let(out, "operand", *operand, statement.location);
                }
            }
            out.push_back(std::move(statement));
        }
        block = std::move(out);
    });
    remove_dead_code(body);
}

void note_field(SharedArray& array, const Statement& atomic, Op combine) {
    const manifest::Element element = element_of(array.variable->type);
    const MemberPath path = split_member(element, atomic.member);
    const auto field = std::ranges::find_if(array.fields, [&](const UpdatedField& known) {
        const MemberPath other = split_member(element, known.member);
        return other.fields == path.fields && other.lanes == path.lanes;
    });
    if (field == array.fields.end())
        return array.fields.push_back({atomic.member, atomic.value()->type, combine});
    if (field->combine != combine) array.why_no_copies = "they use different operations";
}

void note_index(SharedArray& array, const ExprPtr& index, bool is_fixed, const ScheduleChoice& choice) {
    const auto follows = [](const ExprPtr& expr, int axis) {
        return any_expr(expr,
                        [&](const Expr& node) { return node.op == Op::GridId && node.integer == axis; });
    };
    unsigned omitted = 0;
    for (int dimension = 0; is_fixed && dimension < choice.rank; ++dimension)
        omitted |= follows(index, choice.axes[dimension]) ? 0U : 1U << dimension;
    if (omitted != 0) array.totals.push_back(omitted);
    array.moves_along_rows |= (omitted & 1U) == 0;
    array.scatters |= !is_fixed || any_expr(index, [&](const Expr& node) {
        return node.op == Op::Load && follows(node.index(), choice.axes[0]);
    });
}

std::vector<SharedArray> find_arrays(const Proved& proved, const ScheduleChoice& choice) {
    std::vector<SharedArray> arrays;
    std::unordered_map<const Variable*, int> other_uses;
    for (const Block* body : {&proved.hot, &proved.edge}) {
        const analysis::BodyFacts facts(*body);
        const analysis::Definitions definitions(*body, facts);
        for_each_statement(*body, [&](const Statement& statement) {
            if (!is_global_atomic(statement)) return;
            const ExprPtr pointer = definitions.resolved(statement.pointer());
            const VariablePtr variable =
                (pointer->op == Op::Address ? pointer->pointer() : pointer)->variable;
            if (!variable || variable->parameter < 0) return;
            const auto found = std::ranges::find(arrays, variable, &SharedArray::variable);
            SharedArray& array = found == arrays.end()
                                     ? arrays.emplace_back(SharedArray{variable, statement.location})
                                     : *found;
            const std::optional<Op> combine = commuting_operation(statement);
            if (!combine || statement.pointer()->variable != variable) {
                array.why_no_copies =
                    "that takes a sum, an extreme or a bitwise operation on 32 or 64 bits, whose old value "
                    "is not used";
                return;
            }
            --other_uses[variable.get()];
            note_field(array, statement, *combine);
            const ExprPtr index = definitions.resolved(statement.index());
            if (body == &proved.hot) note_index(array, index, definitions.is_fixed(index), choice);
        });
        for (const auto& [variable, scope] : analysis::find_scopes(*body).of)
            other_uses[variable] += scope.reads;
    }
    for (SharedArray& array : arrays) {
        if (array.why_no_copies.empty() && other_uses[array.variable.get()] > 0)
            array.why_no_copies = "the kernel also reads the array, or stores to it";
    }
    return arrays;
}

/// Sums what `weigh` gives for each statement, times the trips of the loops around it.
StepIndex weighed(const Block& block, bool is_conditional, Formula& formula,
                  const std::function<std::int64_t(const Statement&)>& weigh) {
    std::int64_t straight = 0;
    StepIndex nested = formula.constant(0);
    for (const Statement& statement : block) {
        straight += weigh(statement) * (is_conditional ? 1 : limits::branch_odds);
        if (statement.kind == StatementKind::If) {
            for (const Block* arm : {&statement.body, &statement.otherwise})
                nested = formula.add(nested, weighed(*arm, true, formula, weigh));
        } else if (is_loop(statement)) {
            const Variable* stop = statement.kind == StatementKind::For && is_constant(statement.start())
                                       ? statement.stop()->variable.get()
                                       : nullptr;
            const StepIndex trips =
                stop != nullptr && stop->step >= 0
                    ? formula.maximum(stop->step, formula.constant(0))
                    : formula.constant(static_cast<std::int64_t>(std::min<Integer>(
                          analysis::constant_trips(statement).value_or(1 << limits::log_trips), 1 << 20)));
            nested = formula.add(
                nested, formula.multiply(trips, weighed(statement.body, is_conditional, formula, weigh)));
        }
    }
    return formula.add(nested, formula.constant(straight));
}

}  // namespace shared_arrays
}  // namespace

bool has_shared_updates(const Scheduling& scheduling) {
    // A tile or a work-group that tuning has fixed does not rule it out, as it does other families: it takes
    // them.
    return scheduling.chooses && scheduling.proved &&
           (scheduling.fixed.family.empty() || scheduling.fixed.family == "combined") &&
           ir::contains(scheduling.proved->hot, ir::StatementKind::Atomic);
}

SharedUpdates::SharedUpdates(const Scheduling& original, Combined form) : scheduling(original) {
    Proved& proved = scheduling.proved.value();
    if (form == Combined::AnyLayout) {
        scheduling.choice = narrowed(scheduling.choice);
        proved = Proved(scheduling.kernel);
        assume_likely_sharing(proved.edge, proved.formula, proved.precondition, scheduling.target);
        proved.hot = proved.edge;
    }
    for (ir::Block* body : {&proved.hot, &proved.edge}) shared_arrays::simplify_atomics(*body);
    arrays = shared_arrays::find_arrays(proved, scheduling.choice);
    const auto scattered = [](const std::vector<SharedArray>& found) {
        return std::ranges::count(found, true, &SharedArray::scatters);
    };
    if (scattered(arrays) == 0 || !ir::any_statement(proved.hot, analysis::is_short_loop)) return;

    // In `for d in range(3): total[d] += v`, the totals show only once the loop is written out.
    Proved unrolled = proved;
    for (ir::Block* body : {&unrolled.hot, &unrolled.edge}) {
        unroll_short_loops(*body, all_levels);
        split_variables(*body);
    }
    std::vector<SharedArray> found = shared_arrays::find_arrays(unrolled, scheduling.choice);
    const auto has_more_totals = [&](const SharedArray& array) {
        const auto old = std::ranges::find(arrays, array.variable, &SharedArray::variable);
        return old != arrays.end() && old->totals.empty() && !array.totals.empty();
    };
    if (std::ranges::none_of(found, has_more_totals)) return;
    proved = std::move(unrolled);
    arrays = std::move(found);
}

bool SharedUpdates::is_promising() const {
    return std::ranges::any_of(arrays, [](const SharedArray& array) {
        return !array.totals.empty() || array.why_no_copies.empty();
    });
}

ir::StepIndex span_of(const ir::Kernel& kernel, const ir::Variable& array, ir::Formula& formula) {
    using ir::StepOp;
    const manifest::Parameter& parameter = kernel.parameters[array.parameter];
    if (parameter.kind != manifest::ParameterKind::Array)
        return formula.number(StepOp::Extent, array.parameter);
    const ir::StepIndex zero = formula.constant(0), one = formula.constant(1);
    ir::StepIndex span = one, has_elements = one, is_forward = one;
    for (int axis = 0; axis < parameter.rank; ++axis) {
        const ir::StepIndex extent = formula.number(StepOp::Extent, array.parameter, axis),
                            stride = formula.number(StepOp::Stride, array.parameter, axis);
        span = formula.add(span, formula.multiply(formula.subtract(extent, one), stride));
        has_elements = formula.minimum(has_elements, extent);
        is_forward = formula.minimum(is_forward, formula.at_most(zero, stride));
    }
    return formula.add(formula.multiply(span, formula.minimum(has_elements, is_forward)),
                       formula.subtract(is_forward, one));
}

Effort effort_of(const ir::Block& point, const ir::VariableSet& arrays, ir::Formula& formula) {
    ir::StepIndex points = formula.constant(1);
    for (int axis = 0; axis < 3; ++axis)
        points = formula.multiply(points, formula.number(ir::StepOp::GridSize, axis));
    const auto in_all = [&](const std::function<std::int64_t(const ir::Statement&)>& weigh) {
        return formula.divide(formula.multiply(points, shared_arrays::weighed(point, false, formula, weigh)),
                              formula.constant(limits::branch_odds));
    };
    const auto operations = [](const ir::Statement& statement) {
        std::int64_t count = 0;
        for (const ir::ExprPtr& arg : statement.args) {
            ir::for_each_expr(arg, [&](const ir::ExprPtr& expr) {
                count += expr->builtin != nullptr && !expr->builtin->has(ir::trait::cheap)
                             ? limits::nodes_for_a_call
                         : expr->args.empty() ? 0
                                              : 1;
            });
        }
        return count;
    };
    const auto updates = [&](const ir::Statement& statement) {
        return statement.kind == ir::StatementKind::Atomic &&
                       arrays.contains(statement.pointer()->variable.get())
                   ? 1
                   : 0;
    };
    return {in_all(operations), in_all(updates)};
}

ir::Block cleared_element(const SharedArray& array, const ir::ExprPtr& copy, const ir::ExprPtr& index) {
    ir::Block stores;
    for (const UpdatedField& field : array.fields)
        stores.emplace_back(ir::store(copy, index, identity_of(field.combine, field.type))).member =
            field.member;
    return stores;
}

void require_positive(Variant& variant, ir::StepIndex step) {
    variant.precondition = variant.formula.minimum(variant.precondition, step);
}

std::string name_arrays(const std::vector<SharedArray>& arrays, const ir::VariableSet& chosen) {
    std::vector<std::string> names;
    for (const SharedArray& array : arrays) {
        if (chosen.contains(array.variable.get())) names.push_back("'" + array.variable->name + "'");
    }
    if (names.size() == 1) return names[0] + " is ";
    return fmt::format("{} and {} are ", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

void remark_on_the_rest(const std::vector<SharedArray>& arrays, const ir::VariableSet& combined,
                        std::vector<Remark>& remarks) {
    for (const SharedArray& array : arrays) {
        if (combined.contains(array.variable.get()) || array.why_no_copies.empty()) continue;
        const std::string text = fmt::format("the updates of '{}' are not combined: {}", array.variable->name,
                                             array.why_no_copies);
        if (std::ranges::count(remarks, text, &Remark::text) == 0)
            remarks.push_back({array.location, text, true});
    }
}

}  // namespace clary::passes
