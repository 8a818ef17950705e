#include "transpiler/passes/simplify/multiply_adds.hpp"

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {

void place_multiply_adds(ir::Block& body) {
    using ir::Op;
    ir::transform(body, [](const ir::ExprPtr& sum) {
        if ((sum->op != Op::Add && sum->op != Op::Subtract) || !sum->type.is_float()) return sum;
        const bool is_left = sum->left()->op == Op::Multiply;
        if (!is_left && sum->right()->op != Op::Multiply) return sum;
        // An update is recognised by its form.
        if (ir::any_expr(sum, [](const ir::Expr& expr) { return expr.is_old_value; })) return sum;
        const ir::ExprPtr& product = sum->args[is_left ? 0 : 1];
        ir::Exprs operands{product->left(), product->right(), sum->args[is_left ? 1 : 0]};
        ir::ExprPtr& subtracted = operands[is_left ? 2 : 0];
        if (sum->op == Op::Subtract) subtracted = ir::unary(Op::Negate, subtracted);
        return ir::named(Op::Map, sum->type, "fma", std::move(operands));
    });
}

}  // namespace clary::passes
