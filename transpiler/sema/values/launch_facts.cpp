#include "transpiler/sema/values/launch_facts.hpp"

#include <algorithm>

#include "transpiler/ir/walk.hpp"

namespace clary::sema {
namespace {

using ir::StepOp;

void assume(Frame& frame, const manifest::Assumption& assumption) {
    std::vector<manifest::Assumption>& all = frame.context.kernel->assumptions;
    const auto known = std::ranges::find_if(all, [&](const manifest::Assumption& other) {
        return other.number == assumption.number && other.is_needed == assumption.is_needed;
    });
    if (known == all.end()) return all.push_back(assumption);
    known->low = std::max(known->low, assumption.low);
}

std::optional<std::int64_t> fact_of(const transpiler::LaunchFacts& facts, const LaunchNumber& number) {
    const auto along = [&](const std::vector<std::int64_t>& sizes) {
        return sizes.empty() ? std::nullopt
                             : std::optional(number.axis < std::ssize(sizes) ? sizes[number.axis] : 1);
    };
    if (number.op == StepOp::GridSize || number.op == StepOp::GroupSize)
        return along(number.op == StepOp::GridSize ? facts.grid : facts.group);
    if (number.op == StepOp::Extent && facts.shapes.contains(number.parameter))
        return along(facts.shapes.at(number.parameter));
    if (number.op == StepOp::Argument && facts.integers.contains(number.parameter))
        return facts.integers.at(number.parameter);
    return std::nullopt;
}

LaunchNumber number_of_step(const ir::Kernel& kernel, const ir::Step& step) {
    if (step.op != StepOp::Extent && step.op != StepOp::Argument)
        return {step.op, {}, static_cast<int>(step.a)};
    return {step.op, kernel.parameters[step.a].name, static_cast<int>(step.b)};
}

/// What a number is worked out from.
struct Provenance {
    const Context& context;
    std::vector<ir::Step> steps;
    ir::VariableSet variables;
    bool varies = false;  ///< Whether it also depends on an id, a loop or memory.

    void trace(const ExprPtr& number) {
        for (ir::Exprs pending{number}; !pending.empty();) {
            const ExprPtr expr = pending.back();
            pending.pop_back();
            ir::for_each_expr(expr, [&](const ExprPtr& part) { visit(*part, pending); });
        }
    }

    void visit(const ir::Expr& expr, ir::Exprs& pending) {
        const auto axis = static_cast<std::int64_t>(expr.integer);
        if (expr.op == Op::GridSize) return steps.push_back({StepOp::GridSize, axis});
        if (expr.op == Op::Query && expr.query == ir::Query::LocalSize)
            return steps.push_back({StepOp::GroupSize, axis});
        varies = varies || expr.op == Op::GridId || expr.op == Op::Query || expr.op == Op::Load;
        if (!expr.variable || !variables.insert(expr.variable.get()).second) return;
        if (expr.variable->step >= 0) return steps.push_back(context.kernel->formula[expr.variable->step]);
        const auto sources = context.flows.find(expr.variable);
        if (sources == context.flows.end()) {
            varies = true;
        } else {
            pending.insert(pending.end(), sources->second.begin(), sources->second.end());
        }
    }
};

/// A helper is typed once for many calls, and each must ask the same of its own arguments.
void pass_on_need(Frame& frame, const Provenance& provenance, Need need) {
    for (auto* helper = &frame; helper->parameters != nullptr; helper = helper->caller) {
        for (std::size_t index = 0; index < helper->parameters->size(); ++index) {
            if (provenance.variables.contains((*helper->parameters)[index].get()))
                helper->needs[index] = std::max(helper->needs[index], need);
        }
    }
}

}  // namespace

void specialise_on(Frame& frame, const ExprPtr& number, Need need) {
    if (ir::is_constant(number)) return;
    Context& context = frame.context;
    Provenance provenance{context};
    provenance.trace(number);
    const auto is_extent = [](const ir::Step& step) { return step.op == StepOp::Extent; };
    if (provenance.varies || (need == Need::Speed && !std::ranges::all_of(provenance.steps, is_extent)))
        return;

    pass_on_need(frame, provenance, need);

    std::map<LaunchNumber, std::int64_t> found;
    for (const ir::Step& step : provenance.steps) {
        const LaunchNumber named = number_of_step(*context.kernel, step);
        const std::optional<std::int64_t> fact = fact_of(context.launch, named);
        if (!fact) return;
        if (need != Need::Constant && *fact > base::limits::short_extent)
            return assume(frame, {step, base::limits::short_extent + 1, INT64_MAX, false});
        found[named] = *fact;
    }
    const std::size_t before = context.compiled_in.size();
    context.compiled_in.merge(found);
    if (context.compiled_in.size() != before) throw Retype{};
}

void specialise_on(Frame& frame, const Shape& shape, Need need) {
    for (const Value& extent : shape) specialise_on(frame, extent.expr, need);
}

std::optional<std::int64_t> compiled_in(Frame& frame, const LaunchNumber& number, int parameter) {
    const auto found = frame.context.compiled_in.find(number);
    if (found == frame.context.compiled_in.end()) return std::nullopt;
    const ir::Step step = number.parameter.empty() ? ir::Step{number.op, number.axis}
                                                   : ir::Step{number.op, parameter, number.axis};
    assume(frame, {step, found->second, found->second});
    return found->second;
}

bool is_at_least(Frame& frame, const ExprPtr& extent, std::int64_t least) {
    if (ir::is_constant(extent)) return extent->integer >= least;
    if (!extent->variable || extent->variable->step < 0) return false;
    const ir::Step step = frame.context.kernel->formula[extent->variable->step];
    const auto fact = fact_of(frame.context.launch, number_of_step(*frame.context.kernel, step));
    if (step.op != StepOp::Extent || fact.value_or(-1) < least) return false;
    assume(frame, {step, least, INT64_MAX});
    return true;
}

bool arguments_are_disjoint(Frame& frame) {
    const bool disjoint = !frame.context.launch.may_overlap;
    assume(frame, {{StepOp::Disjoint}, disjoint, disjoint, disjoint});
    return disjoint;
}

}  // namespace clary::sema
