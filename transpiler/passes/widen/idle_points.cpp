#include "transpiler/passes/widen/idle_points.hpp"

#include <algorithm>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/analysis/expansions.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/tiles.hpp"

namespace clary::passes {
namespace {

namespace idle {

using namespace ir;

struct Alternation {
    ExprPtr is_busy;
    ExprPtr has_busy;  ///< Whether either point of a pair is.
    ExprPtr rest;      ///< Of the condition.
};

bool is_parity(ExprPtr value, int axis, const VariableSet& assigned) {
    while (value->op == Op::Cast && value->type.is_integer()) value = value->operand();
    const bool by_two =
        (value->op == Op::Remainder || value->op == Op::Modulo) && is_value(value->right(), 2);
    if (!by_two && (value->op != Op::BitAnd || !is_value(value->right(), 1))) return false;
    const auto line = analysis::line_in(value->left(), grid_id(axis), assigned);
    return line && is_constant(line->slope) && line->slope->integer % 2 != 0;
}

std::optional<Alternation> in_condition(ExprPtr condition, int axis, const VariableSet& assigned) {
    if (condition->op == Op::And) {
        // Only the first operand is evaluated for every point.
        std::optional<Alternation> found = in_condition(condition->left(), axis, assigned);
        if (found) found->rest = both(found->rest, condition->right());
        return found;
    }
    if (condition->op == Op::Cast && condition->operand()->type.is_integer())
        condition = binary(Op::NotEqual, condition->operand(), constant(condition->operand()->type, 0));
    if (condition->op != Op::Equal && condition->op != Op::NotEqual) return std::nullopt;
    for (const int side : {0, 1}) {
        const ExprPtr& colour = condition->args[1 - side];
        const auto line = analysis::line_in(colour, grid_id(axis), assigned);
        if (!line || !line->is_gentle(0) || !is_parity(condition->args[side], axis, assigned)) continue;
        const ExprPtr is_colour = binary(Op::InRange, line->base, index_constant(2));
        if (condition->op == Op::Equal || is_value(is_colour, 1))
            return Alternation{condition, is_colour, truth(true)};
    }
    return std::nullopt;
}

std::optional<Alternation> find_alternation(const Block& body, int axis) {
    const auto is_assignment = [](const Statement& statement) {
        return statement.kind == StatementKind::Assign;
    };
    if (body.empty() || body.back().kind != StatementKind::If ||
        !std::all_of(body.begin(), body.end() - 1, is_assignment))
        return std::nullopt;
    const Statement& last = body.back();
    if (!last.body.empty() && !last.otherwise.empty()) return std::nullopt;
    const ExprPtr condition = analysis::Expansions(body).expand(last.condition());
    return in_condition(last.body.empty() ? negation(condition) : condition, axis,
                        analysis::as_set(assigned_in(body)));
}

bool data_steers_loads(const Block& body) {
    const analysis::Expansions definitions(body);
    const VariableSet assigned = analysis::as_set(assigned_in(body));
    const auto is_data = [&](const ExprPtr& expr) {
        return expr->reads_memory || analysis::mentions(definitions.expand(expr), assigned);
    };
    const auto chooses_loads = [&](const Statement& statement) {
        const auto is_load = [](const Expr& expr) { return expr.op == Op::Load; };
        return std::ranges::any_of(statement.args, is_data) &&
               (any_expr(statement.body, is_load) || any_expr(statement.otherwise, is_load));
    };
    return any_statement(body, chooses_loads) || any_expr(body, [&](const Expr& expr) {
               return expr.op == Op::Load && std::ranges::any_of(expr.args, is_data);
           });
}

bool is_shared_store(const Statement& statement) {
    return statement.kind == StatementKind::Store &&
           statement.pointer()->type.pointee_space() != Space::Private;
}

}  // namespace idle

}  // namespace

using namespace ir;

bool alternates(const Block& body, int axis) {
    return idle::find_alternation(body, axis).has_value();
}

void skip_alternate_points(Block& body, int axis) {
    const std::optional<idle::Alternation> found = idle::find_alternation(body, axis);
    if (!found) return;
    Block busy = std::move(body.back().body);
    append(busy, std::move(body.back().otherwise));
    body.pop_back();
    is_value(found->rest, 1) ? append(body, std::move(busy))
                             : body.push_back(branch(found->rest, std::move(busy)));
    Block pair;
    const ExprPtr first = binary(Op::Add, grid_id(axis), cast(int64, negation(found->is_busy)), true);
    const ExprPtr id = let(
        pair, "busy", binary(Op::Add, first, binary(Op::Multiply, lane_id(), index_constant(2), true), true));
    transform(body, [&](const ExprPtr& expr) { return same(expr, grid_id(axis)) ? id : expr; });
    append(pair, std::move(body));
    body =
        is_value(found->has_busy, 1) ? std::move(pair) : block_of(branch(found->has_busy, std::move(pair)));
}

bool can_repeat_points(const Block& body, bool is_checked) {
    if (!is_checked && idle::data_steers_loads(body)) return false;
    return !any_statement(body, [](const Statement& statement) {
        return analysis::is_long_loop(statement) || statement.kind == StatementKind::Atomic ||
               (statement.kind == StatementKind::Check && !abandons_tile(statement));
    });
}

void skip_repeated_points(Block& body, int axis) {
    const ExprPtr is_new = binary(Op::GreaterEqual, grid_id(axis), first_new_id());
    for_each_block(body, [&](Block& block) {
        Block out;
        for (Statement& statement : block) {
            if (!idle::is_shared_store(statement)) {
                out.push_back(std::move(statement));
                continue;
            }
            if (!statement.value()->args.empty()) statement.value() = let(out, "stored", statement.value());
            if (out.empty() || out.back().kind != StatementKind::If ||
                !same(out.back().condition(), is_new_tile()))
                out.push_back(branch(is_new_tile(), {}));
            out.back().body.push_back(statement);
            statement.guard() = both(is_new, statement.guard());
            out.back().otherwise.push_back(std::move(statement));
        }
        block = std::move(out);
    });
}

}  // namespace clary::passes
