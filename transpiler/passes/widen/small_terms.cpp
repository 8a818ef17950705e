#include "transpiler/passes/widen/small_terms.hpp"

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool is_scalar_integer(const Expr& expr) {
    return expr.type.is_scalar() && expr.type.is_integer();
}

bool can_be_negative_sum(const Expr& expr) {
    if (!is_scalar_integer(expr) || expr.type.bits() != 64) return false;
    const auto is_negative = [](const ExprPtr& factor) { return is_constant(factor) && factor->integer < 0; };
    return expr.op == Op::Subtract || expr.op == Op::Negate ||
           (expr.op == Op::Multiply && (is_negative(expr.left()) || is_negative(expr.right())));
}

bool is_small(const Expr& term) {
    if (term.op == Op::Cast) return term.operand()->type.is_integer() && term.operand()->type.bits() <= 16;
    if (term.args.size() != 2 || !is_constant(term.right())) return false;
    const Integer amount = term.right()->integer;
    return (term.op == Op::BitAnd && amount >= 0 && amount <= 0xffff) ||
           (term.op == Op::ShiftRight && amount >= term.type.bits() - 16);
}

class TermHider {
public:
    void run(Block& body) {
        for (bool first = true; first || std::exchange(found_more_, false); first = false) {
            for_each_block(body, [&](Block& block) {
                for (Statement& statement : block) {
                    const bool is_term =
                        statement.kind == StatementKind::Assign && terms_.contains(statement.target().get());
                    for (ExprPtr& arg : statement.args) arg = hidden(arg, is_term);
                }
            });
        }
    }

private:
    ExprPtr hidden(const ExprPtr& expr, bool is_term) {
        is_term = (is_term && is_scalar_integer(*expr)) || can_be_negative_sum(*expr);
        if (is_term && expr->variable)
            found_more_ = terms_.insert(expr->variable.get()).second || found_more_;
        const bool passes_on = expr->op == Op::Cast || expr->op == Op::Negate || expr->op == Op::Select ||
                               expr->op == Op::ShiftLeft || (expr->op >= Op::Add && expr->op <= Op::Multiply);
        Exprs args = expr->args;
        for (ExprPtr& arg : args) arg = hidden(arg, is_term && passes_on && !is_small(*expr));
        const ExprPtr result = with_args(expr, std::move(args));
        return is_term && is_small(*expr) ? named(Op::Support, expr->type, "opaque", {result}) : result;
    }

    VariableSet terms_;
    bool found_more_ = false;
};

}  // namespace

void hide_small_terms(Block& body) {
    TermHider().run(body);
}

}  // namespace clary::passes
