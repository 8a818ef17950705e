#include "transpiler/ir/tiles.hpp"

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::ir {

ExprPtr lane_id() {
    return grid_id(lane_axis);
}

void drop_lane_id(Block& body) {
    transform(body, [](const ExprPtr& expr) {
        return expr->op == Op::GridId && expr->integer == lane_axis ? index_constant(0) : expr;
    });
    for_each_block(body, [](Block& block) {
        Block kept;
        for (Statement& statement : block) {
            if (statement.kind == StatementKind::If && is_constant(statement.condition())) {
                append(kept,
                       std::move(is_value(statement.condition(), 1) ? statement.body : statement.otherwise));
            } else {
                kept.push_back(std::move(statement));
            }
        }
        block = std::move(kept);
    });
}

ExprPtr vote(const ExprPtr& condition) {
    return named(Op::Support, boolean, "vote", {condition});
}

bool is_vote(const Expr& expr) {
    return expr.op == Op::Support && expr.text == "vote";
}

void drop_votes(Block& body) {
    transform(body, [](const ExprPtr& expr) { return is_vote(*expr) ? expr->operand() : expr; });
}

Statement abandon_tile() {
    static const auto handing_over =
        std::make_shared<const Fault>(Fault{.subject = "the edge code takes over"});
    return {.kind = StatementKind::Check, .args = {truth(false)}, .fault = handing_over};
}

bool abandons_tile(const Statement& statement) {
    return statement.kind == StatementKind::Check && statement.fault == abandon_tile().fault;
}

ExprPtr is_new_tile() {
    return named(Op::Symbol, boolean, "is_new_tile");
}

ExprPtr first_new_id() {
    return named(Op::Symbol, int64, "first_new_id");
}

}  // namespace clary::ir
