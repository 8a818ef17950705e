#include "transpiler/passes/simplify/high_halves.hpp"

#include <algorithm>
#include <utility>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {
namespace high_halves {

using namespace ir;

/// Whether the low bits of the result follow from the low bits of the operands.
bool is_modular(const Expr& expr) {
    return expr.type == int64 && (expr.op == Op::Add || expr.op == Op::Subtract || expr.op == Op::Multiply ||
                                  expr.op == Op::BitAnd || expr.op == Op::BitOr || expr.op == Op::BitXor);
}

bool truncates(const Expr& expr) {
    return expr.op == Op::Cast && expr.operand()->type == int64 && expr.type.is_scalar() &&
           expr.type.is_integer() && expr.type.bits() <= 32;
}

/// Whether the types alone show that a value fits 32 bits, as the difference of two bytes does.
bool is_small(const ExprPtr& expr) {
    const auto is_short = [](const ExprPtr& part) {
        return part->op == Op::Cast && part->operand()->type.is_integer() &&
               part->operand()->type.bits() <= 16;
    };
    return expr->type == int64 && expr->op == Op::Subtract && std::ranges::all_of(expr->args, is_short);
}

class Narrower {
public:
    explicit Narrower(const Block& body) {
        for (const VariablePtr& each : assigned_in(body)) {
            if (each->type == int64) narrow_[each.get()] = variable(each->name, int32, each->temporary);
        }
        for (std::size_t before = 0; std::exchange(before, narrow_.size()) != narrow_.size();) {
            for_each_statement(body, [&](const Statement& statement) {
                for (const VariablePtr& target : statement.targets) {
                    if (statement.kind != StatementKind::Assign) narrow_.erase(target.get());
                }
                for (const ExprPtr& arg : statement.args) note_use(arg, sets_narrow(statement));
            });
        }
    }

    void rewrite(Statement& statement) const {
        if (sets_narrow(statement)) {
            statement.value() = low_half(statement.value());
            statement.targets = {narrow_.at(statement.target().get())};
            return;
        }
        for (ExprPtr& arg : statement.args) arg = whole(arg);
    }

private:
    bool sets_narrow(const Statement& statement) const {
        return statement.kind == StatementKind::Assign && narrow_.contains(statement.target().get());
    }

    void note_use(const ExprPtr& expr, bool is_low_half) {
        if (expr->variable && !is_low_half) narrow_.erase(expr->variable.get());
        for (const ExprPtr& arg : expr->args)
            note_use(arg, truncates(*expr) || (is_low_half && is_modular(*expr)));
    }

    ExprPtr whole(const ExprPtr& expr) const {
        if (truncates(*expr)) return cast(expr->type, low_half(expr->operand()));
        if (expr->op == Op::Absolute && is_small(expr->operand()))
            return cast(expr->type, absolute(low_half(expr->operand())));
        Exprs args = expr->args;
        for (ExprPtr& arg : args) arg = whole(arg);
        return with_args(expr, std::move(args));
    }

    ExprPtr low_half(const ExprPtr& expr) const {
        if (const auto found = narrow_.find(expr->variable.get()); found != narrow_.end())
            return read(found->second);
        return is_modular(*expr) ? binary(expr->op, low_half(expr->left()), low_half(expr->right()))
                                 : cast(int32, whole(expr));
    }

    std::unordered_map<const Variable*, VariablePtr> narrow_;
};

}  // namespace high_halves
}  // namespace

void drop_high_halves(ir::Block& body) {
    const ir::Block kept_alive = body;  // The narrower knows variables by their addresses.
    const high_halves::Narrower narrower(body);
    ir::for_each_block(body, [&](ir::Block& block) {
        for (ir::Statement& statement : block) narrower.rewrite(statement);
    });
}

}  // namespace clary::passes
