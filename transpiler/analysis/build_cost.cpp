#include "transpiler/analysis/build_cost.hpp"

#include <algorithm>

#include "transpiler/base/words.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/builtins.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {
namespace {

using ir::Op;

// Fitted to PoCL's times in benchmarks/builds.py.
constexpr std::size_t maths_function_cost = 60;
constexpr std::size_t branch_cost = 12;

bool is_cheap(const ir::Expr& function) {
    static const auto cheap_support = base::words("any all within opaque");
    return function.builtin != nullptr ? function.builtin->has(ir::trait::cheap)
                                       : std::ranges::count(cheap_support, function.text) > 0;
}

}  // namespace

std::size_t extra_cost(const ir::Expr& expr) {
    if (expr.op == Op::Load) return ir::is_value(expr.guard(), 1) ? 0 : branch_cost;
    if (expr.op == Op::Map || expr.op == Op::Support) return is_cheap(expr) ? 0 : maths_function_cost;
    if (expr.op < Op::Divide || expr.op > Op::Modulo) return 0;
    if (expr.type.is_float()) return expr.op == Op::Divide ? 0 : maths_function_cost;
    // No CPU divides vectors of integers.
    return ir::is_constant(expr.right()) ? 0 : 2 * branch_cost * expr.type.lanes;
}

std::size_t build_cost(const ir::Block& body) {
    std::size_t cost = ir::size_of(body);
    ir::for_each_expr(body, [&](const ir::ExprPtr& expr) { cost += extra_cost(*expr); });
    ir::for_each_statement(body, [&](const ir::Statement& statement) {
        const bool is_guarded_store =
            statement.kind == ir::StatementKind::Store && !ir::is_value(statement.guard(), 1);
        if (is_guarded_store || statement.kind == ir::StatementKind::If ||
            statement.kind == ir::StatementKind::Check)
            cost += branch_cost;
    });
    return cost;
}

}  // namespace clary::analysis
