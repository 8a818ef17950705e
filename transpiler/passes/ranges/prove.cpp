#include "transpiler/passes/ranges/prove.hpp"

#include "manifest/layout.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {

std::optional<bool> Prover::solve(analysis::Bounds& bounds, const ProofGoal& goal) {
    if (goal.kind > ProofGoal::Kind::Equality || precondition.is_full()) return std::nullopt;
    const analysis::Bound low = bounds.bound(goal.value, analysis::Side::Low);
    if (!low || formula.facts(*low).high < 0) return std::nullopt;

    if (goal.kind == ProofGoal::Kind::Equality) {
        const ir::StepIndex opposite = formula.subtract(formula.constant(0), *low);
        if (formula.facts(opposite).high < 0) return std::nullopt;
        require_where_reached(bounds, formula.minimum(*low, opposite));
        return true;
    }
    // A flat index is far past a typical extent, only because nothing says how large a flat array is.
    constexpr std::int64_t hopelessly_past = -(std::int64_t{1} << 32);
    const std::int64_t typical = formula.facts(*low).typical;
    // A neighbour a row or so past the end, under a condition, is what that condition is there to keep out.
    const bool is_guarded = goal.split && typical > -4 * ir::Formula::typical_size;
    const bool may_fit = goal.kind == ProofGoal::Kind::Extent && typical > hopelessly_past && !is_guarded &&
                         region_ == Region::Whole;
    if (typical < 0 && !may_fit) return std::nullopt;
    require_where_reached(bounds, *low);
    return true;
}

void Prover::require_where_reached(analysis::Bounds& bounds, ir::StepIndex slack) {
    for (const analysis::Linear& fact : bounds.launch_facts()) {
        if (const analysis::Bound unreached = bounds.bound(-fact - 1, analysis::Side::Low))
            slack = formula.maximum(slack, *unreached);
    }
    precondition.require_nonnegative(slack);
}

void hide_opaque_arguments(ir::Block& body) {
    using ir::Op;
    ir::VariableSet relevant;
    const std::function<void(const ir::ExprPtr&)> mark = [&](const ir::ExprPtr& expr) {
        if (expr->variable) relevant.insert(expr->variable.get());
        // Mixing bits makes a hash, whose range says nothing of its operands'.
        if (expr->op == Op::BitXor || expr->op == Op::Support || expr->op == Op::Reinterpret ||
            expr->op == Op::Load)
            return;
        for (const ir::ExprPtr& arg : expr->args) mark(arg);
    };
    ir::for_each_expr(body, [&](const ir::ExprPtr& expr) {
        const bool divides = expr->op >= Op::Divide && expr->op <= Op::Modulo,
                   converts = expr->op == Op::Cast && expr->type.is_float();
        if (expr->op == Op::Load) mark(expr->index());
        if (ir::is_comparison(expr->op) || expr->op == Op::InRange || divides || converts) mark(expr);
    });
    // Past a few rounds, an argument that was missed costs only a check.
    for (std::size_t known = 0, round = 0; known != relevant.size() + 1 && round < 16; ++round) {
        known = relevant.size() + 1;
        ir::for_each_statement(body, [&](const ir::Statement& statement) {
            if (statement.writes_memory()) mark(statement.index());
            const bool counts = statement.kind == ir::StatementKind::Assign
                                    ? relevant.contains(statement.target().get())
                                    : statement.kind == ir::StatementKind::For;
            for (std::size_t index = 0; counts && index < statement.args.size(); ++index)
                mark(statement.args[index]);
        });
    }
    ir::Substitution hidden;
    ir::transform(body, [&](const ir::ExprPtr& expr) {
        const ir::VariablePtr& variable = expr->variable;
        if (!variable || variable->parameter < 0 || !variable->type.is_integer() ||
            relevant.contains(variable.get()))
            return expr;
        ir::Variable opaque = *variable;
        opaque.step = -1;
        return hidden.try_emplace(variable.get(), ir::read(std::make_shared<ir::Variable>(std::move(opaque))))
            .first->second;
    });
}

void assume_layouts(ir::Block& body, const ir::Kernel& kernel,
                    std::span<const manifest::Assumption> assumptions, ir::Formula& formula,
                    Precondition& precondition) {
    std::vector<manifest::Layout> layouts(kernel.parameters.size());
    for (const manifest::Assumption& assumption : assumptions) {
        if (assumption.number.op == ir::StepOp::Layout) layouts[assumption.number.a] = {assumption.low};
    }
    ir::transform(body, [&](const ir::ExprPtr& expr) {
        if (!expr->variable || expr->variable->step < 0) return expr;
        const ir::Step step = formula[expr->variable->step];
        if (step.op != ir::StepOp::Stride && step.op != ir::StepOp::Extent) return expr;
        const int axis = static_cast<int>(step.b), rank = kernel.parameters[step.a].rank;
        const std::optional<std::int64_t> known = step.op == ir::StepOp::Stride
                                                      ? layouts[step.a].stride(axis, rank)
                                                      : layouts[step.a].extent(axis, rank);
        if (!known) return expr;
        precondition.require_one(formula,
                                 *known == 1 ? expr->variable->step
                                             : formula.equal(expr->variable->step, formula.constant(*known)));
        return ir::index_constant(*known);
    });
}

}  // namespace clary::passes
