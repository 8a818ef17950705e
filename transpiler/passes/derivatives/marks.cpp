#include "transpiler/passes/derivatives/marks.hpp"

#include <cmath>

#include "transpiler/ir/slopes.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {
namespace marks {

using namespace ir;

/// A guarded product repeats its operands, so they get temporaries in `before`, if they may move there.
ExprPtr lowered(const ExprPtr& expr, Block* before, const base::Location& location) {
    if (expr->op == Op::Custom || expr->op == Op::Sealed || expr->op == Op::Cotangent)
        return lowered(expr->operand(), before, location);
    const bool is_lazy = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
    Exprs args = expr->args;
    for (ExprPtr& arg : args) {
        const bool may_trap = any_expr(arg, [](const Expr& node) {
            return node.op == Op::Load || (node.type.is_integer() && !node.args.empty());
        });
        arg = lowered(arg, is_lazy && may_trap ? nullptr : before, location);
    }
    if (expr->op != Op::Times && expr->op != Op::Over) return with_args(expr, std::move(args));
    const auto kept = [&](const char* name, const ExprPtr& operand) {
        const bool stays = before == nullptr || operand->args.empty() ||
                           any_expr(operand, [](const Expr& node) { return node.is_old_value; });
        return Term{stays ? operand : let(*before, name, operand, location)};
    };
    const Term d = kept("d", args[0]), factor = kept("slope", args[1]);
    if (expr->op == Op::Times)
        return (d * factor).unless(either(d.is(Op::Equal, 0), factor.is(Op::Equal, 0)), 0).expr;
    return (d / factor)
        .unless(either(d.is(Op::Equal, 0), factor.call("fabs").is(Op::Equal, HUGE_VAL)), 0)
        .expr;
}

}  // namespace marks
}  // namespace

void lower_marks(ir::Block& body) {
    ir::for_each_block(body, [](ir::Block& block) {
        ir::Block out;
        for (ir::Statement& statement : block) {
            ir::Block* before = statement.kind == ir::StatementKind::While ? nullptr : &out;
            for (ir::ExprPtr& arg : statement.args) arg = marks::lowered(arg, before, statement.location);
            out.push_back(std::move(statement));
        }
        block = std::move(out);
    });
}

}  // namespace clary::passes
