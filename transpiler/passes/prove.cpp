#include "transpiler/passes/prove.hpp"

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {

std::optional<bool> Prover::settle(analysis::Bounds& bounds, const Hope& hope) {
    if (hope.kind > Hope::Kind::Extent || precondition.is_full()) return std::nullopt;
    const analysis::Bound low = bounds.bound(hope.value, analysis::Side::Low);
    if (!low || formula.facts(*low).high < 0) return std::nullopt;

    // A flat index is far past a typical extent, only because nothing says how large a flat array is.
    constexpr std::int64_t hopelessly_past = -(std::int64_t{1} << 32);
    const std::int64_t typical = formula.facts(*low).typical;
    const bool may_fit =
        hope.kind == Hope::Kind::Extent && typical > hopelessly_past && region_ == Region::Whole;
    if (typical < 0 && !may_fit) return std::nullopt;

    // Code that a launch never reaches needs nothing of it.
    ir::StepIndex slack = *low;
    for (const analysis::Linear& fact : bounds.launch_facts()) {
        if (const analysis::Bound unreached = bounds.bound(-fact - 1, analysis::Side::Low))
            slack = formula.maximum(slack, *unreached);
    }
    precondition.require_natural(slack);
    return true;
}

void assume_unit_strides(ir::Block& body, const ir::Kernel& kernel, ir::Formula& formula,
                         Precondition& precondition) {
    ir::transform(body, [&](const ir::ExprPtr& expr) {
        if (!expr->variable || expr->variable->step < 0) return expr;
        const ir::Step step = formula[expr->variable->step];
        if (step.op != ir::StepOp::Stride || step.b != kernel.parameters[step.a].rank - 1) return expr;
        precondition.require_one(formula, expr->variable->step);
        return ir::index_constant(1);
    });
}

}  // namespace clary::passes
