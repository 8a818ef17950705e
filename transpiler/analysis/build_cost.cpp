#include "transpiler/analysis/build_cost.hpp"

#include <algorithm>

#include "transpiler/base/words.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {
namespace {

using ir::Op;

// Fitted to PoCL's times in benchmarks/builds.py.
constexpr std::size_t maths_function_cost = 60;
constexpr std::size_t branch_cost = 12;

bool is_one_instruction(std::string_view function) {
    static const auto cheap = base::words(
        "fabs sqrt rsqrt floor ceil trunc rint fmin fmax fma mad copysign abs isnan isinf isfinite as any "
        "all "
        "within opaque");
    return std::ranges::find(cheap, function) != cheap.end();
}

std::size_t extra_cost(const ir::Expr& expr) {
    if (expr.op == Op::Load) return ir::is_value(expr.args[2], 1) ? 0 : branch_cost;
    if (expr.op == Op::Map || expr.op == Op::Support)
        return is_one_instruction(expr.text) ? 0 : maths_function_cost;
    if (expr.op < Op::Divide || expr.op > Op::Modulo) return 0;
    if (expr.type.is_float()) return expr.op == Op::Divide ? 0 : maths_function_cost;
    // No CPU divides vectors of integers.
    return ir::is_constant(expr.args[1]) ? 0 : 2 * branch_cost * expr.type.lanes;
}

}  // namespace

std::size_t build_cost(const ir::Block& body) {
    std::size_t cost = ir::size_of(body);
    ir::for_each_expr(body, [&](const ir::ExprPtr& expr) { cost += extra_cost(*expr); });
    ir::for_each_statement(body, [&](const ir::Statement& statement) {
        const bool is_guarded_store = statement.kind == ir::Do::Store && !ir::is_value(statement.args[2], 1);
        if (is_guarded_store || statement.kind == ir::Do::If || statement.kind == ir::Do::Check)
            cost += branch_cost;
    });
    return cost;
}

}  // namespace clary::analysis
