#include "transpiler/analysis/affine.hpp"

#include "transpiler/ir/build.hpp"

namespace clary::analysis {

using namespace ir;

VariableSet as_set(const std::vector<VariablePtr>& variables) {
    VariableSet set;
    for (const VariablePtr& variable : variables) set.insert(variable.get());
    return set;
}

bool mentions(const ExprPtr& expr, const VariableSet& variables) {
    return any_expr(expr, [&](const Expr& part) { return variables.contains(part.variable.get()); });
}

bool Line::is_gentle(Integer most) const {
    return is_constant(slope) && -most <= slope->integer && slope->integer <= most;
}

std::optional<Line> line_in(const ExprPtr& integer, const ExprPtr& x, const VariableSet& changing) {
    const ExprPtr zero = index_constant(0);
    if (!integer->type.is_scalar() || !integer->type.is_integer() || integer->reads_memory)
        return std::nullopt;
    if (same(integer, x)) return Line{zero, index_constant(1)};
    const auto moves = [&](const Expr& part) {
        return changing.contains(part.variable.get()) ||
               (part.op == x->op && part.variable == x->variable && part.integer == x->integer);
    };
    if (!any_expr(integer, moves)) return Line{cast(int64, integer), zero};
    if (integer->args.empty() || (!integer->no_overflow && integer->type.bits() < 64)) return std::nullopt;
    std::optional<Line> a = line_in(integer->operand(), x, changing);
    if (!a || integer->op == Op::Cast) return a;
    if (integer->op == Op::Negate) return Line{unary(Op::Negate, a->base), unary(Op::Negate, a->slope)};
    if (integer->op < Op::Add || integer->op > Op::Multiply) return std::nullopt;
    std::optional<Line> b = line_in(integer->right(), x, changing);
    if (!b) return b;
    const ExprPtr base = binary(integer->op, a->base, b->base);
    if (integer->op != Op::Multiply) return Line{base, binary(integer->op, a->slope, b->slope)};
    if (is_value(a->slope, 0)) return Line{base, multiply(a->base, b->slope)};
    return is_value(b->slope, 0) ? std::optional(Line{base, multiply(a->slope, b->base)}) : std::nullopt;
}

}  // namespace clary::analysis
