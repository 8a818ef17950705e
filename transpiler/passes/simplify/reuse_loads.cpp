#include "transpiler/passes/simplify/reuse_loads.hpp"

#include "transpiler/analysis/loop_accesses.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::passes {

using namespace ir;

Exprs sure_loads(const ExprPtr& expr) {
    if (expr->op == Op::Load) return {expr};
    const bool is_lazy = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
    Exprs loads;
    for (const ExprPtr& arg : is_lazy ? Exprs{expr->operand()} : expr->args) {
        const Exprs more = sure_loads(arg);
        loads.insert(loads.end(), more.begin(), more.end());
    }
    return loads;
}

void reuse_tested_loads(Block& block, const analysis::Expansions& definitions, const VariableSet& written) {
    const auto changes = [&](const Expr& part) {
        if (part.op != Op::Load) return part.variable && !definitions.is_assigned_once(part.variable);
        const Variable* array = analysis::array_of(part.pointer(), definitions);
        return array == nullptr || written.contains(array);
    };
    Block out;
    for (Statement& statement : block) {
        const Exprs loads = statement.kind == StatementKind::If ? sure_loads(statement.condition()) : Exprs();
        Block own = block_of(std::move(statement));
        for (const ExprPtr& load : loads) {
            const ExprPtr element = definitions.expand(load);
            if (any_expr(element, changes)) continue;
            const ExprPtr tested = let(out, "tested", load, own[0].location);
            transform(own, [&](const ExprPtr& expr) {
                return expr->op == Op::Load && same(definitions.expand(expr), element) ? tested : expr;
            });
        }
        for (Block* inner : {&own[0].body, &own[0].otherwise})
            reuse_tested_loads(*inner, definitions, written);
        append(out, std::move(own));
    }
    block = std::move(out);
}

}  // namespace clary::passes
