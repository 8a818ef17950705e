#include "transpiler/passes/adjoints/shared_updates.hpp"

#include <algorithm>

#include "transpiler/analysis/magnitudes.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/adjoints/normal_form.hpp"
#include "transpiler/passes/adjoints/sweeps.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
namespace {
namespace shared_updates {

using namespace ir;
using Use = Hazards::Use;

/// Where the factors of zero are counted, for an element.
Access zeros_of(ReverseContext& context, const Access& element) {
    const VariablePtr& array = element.pointer->variable;
    Formula& formula = context.kernel.formula;
    const bool has_strides =
        context.kernel.parameters[array->parameter].kind == manifest::ParameterKind::Array;
    const StepIndex below =
        has_strides ? analysis::span_of(context.kernel, array->parameter, formula, -1) : formula.constant(0);
    VariablePtr& counts = context.zero_counts[array.get()];
    if (!counts) {
        const StepIndex length =
            formula.add(below, analysis::span_of(context.kernel, array->parameter, formula));
        counts = context.add_workspace(array->name + "_zeros", Scalar::Int32, length, true);
    }
    return {read(counts), add(element.index, launch_value(formula, "below", below)), element.guard};
}

/// The primal's code for the staged updates, with other code in place of each product.
Block with_products_replaced(ReverseContext& context,
                             const std::function<Statement(const Statement&)>& replacement) {
    Block body = replay_of(context, context.staged);
    for_each_block(body, [&](Block& block) {
        for (Statement& statement : block) {
            const auto is_its_array = [&](const Statement* update) {
                return update->pointer()->variable == statement.pointer()->variable;
            };
            if (update_operation(statement) != Op::Constant &&
                std::ranges::any_of(context.staged, is_its_array))
                statement = replacement(statement);
        }
    });
    return body;
}

}  // namespace shared_updates
}  // namespace

void find_staged_updates(ReverseContext& context) {
    using namespace shared_updates;
    const Hazards& hazards = context.hazards;
    const auto is_candidate = [&](const Statement& store) {
        const Op op = update_operation(store);
        const VariablePtr& array = store.pointer()->variable;
        return is_likely_shared(store) &&
               (op == Op::Minimum || op == Op::Maximum || (op == Op::Multiply && store.member.empty())) &&
               store.value()->type.is_scalar() && array && array->parameter >= 0 &&
               array->type.space == Space::Global && array->type.scalar != Scalar::Float16 &&
               !hazards.is_aliased(array.get());
    };
    for (const Statement* store : hazards.users(Use::Write)) {
        if (!store->update || !context.activity.is_active(*store) || !is_candidate(*store)) continue;
        const auto is_alike = [&](const Statement* other) {
            return !hazards.reaches(*other, store->pointer()->variable.get()) ||
                   (other->update && is_candidate(*other) &&
                    (update_operation(*other) == Op::Multiply) == (update_operation(*store) == Op::Multiply));
        };
        if (std::ranges::all_of(hazards.users(Use::Read), is_alike) &&
            std::ranges::all_of(hazards.users(Use::Write), is_alike)) {
            context.staged.push_back(store);
            // The winner is known by its value, which two kernels must therefore round alike.
            context.kernel.repeats_exactly |= update_operation(*store) != Op::Multiply;
        }
    }
}

ir::ExprPtr slope_of_product(ReverseContext& context, const ir::Access& element, const ir::ExprPtr& result,
                             const ir::ExprPtr& factor) {
    using namespace ir;
    const ExprPtr zero = constant(factor->type, 0), is_zero = binary(Op::Equal, factor, zero);
    const ExprPtr zeros = load_lanes(shared_updates::zeros_of(context, element), int32, "");
    return select(binary(Op::Equal, zeros, cast(int32, is_zero)),
                  select(is_zero, result, binary(Op::Divide, result, factor)), zero);
}

Stage results_stage(ReverseContext& context) {
    using namespace ir;
    return {"results", shared_updates::with_products_replaced(context, [&](const Statement& update) {
                if (update_operation(update) != Op::Multiply) return update;
                const ExprPtr factor = update.value()->right();
                const Statement count =
                    make_update(Op::Add, shared_updates::zeros_of(context, access_of(update)), "",
                                constant(int32, 1), update.location);
                return branch(binary(Op::Equal, factor, constant(factor->type, 0)), {count}, {update},
                              update.location);
            })};
}

std::optional<Stage> scaling_stage(ReverseContext& context) {
    using namespace ir;
    const auto is_scaled = [&](const Statement* update) {
        return update_operation(*update) == Op::Multiply && context.is_input(update->pointer());
    };
    if (std::ranges::none_of(context.staged, is_scaled)) return std::nullopt;
    return Stage{"scaling", shared_updates::with_products_replaced(context, [&](const Statement& update) {
                     if (!is_scaled(&update)) return branch(truth(false), {});
                     return make_update(Op::Multiply, context.shadows.of(access_of(update)), "",
                                        update.value()->right(), update.location);
                 })};
}

}  // namespace clary::passes
