#include "transpiler/passes/widen/hoist_loads.hpp"

#include <algorithm>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/analysis/expansions.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::passes {
namespace {

namespace hoisting {

using namespace ir;

class Hoister {
public:
    explicit Hoister(const Block& body) : expansions_(body), assigned_(analysis::as_set(assigned_in(body))) {
        for (std::size_t known = 0; known != telling_.size() + tested_.size() + 1;) {
            known = telling_.size() + tested_.size() + 1;
            find_telling(body, false);
        }
        find_arrays(body);
    }

    void rewrite(Block& block) const {
        Block out;
        for (Statement& statement : block) {
            if (branches_on_data(statement)) {
                hoist(statement.body, out);
                hoist(statement.otherwise, out);
            }
            out.push_back(std::move(statement));
        }
        block = std::move(out);
    }

private:
    /// Whether a proof could learn from its value about an id, a counter or a number of the launch.
    bool tells(const ExprPtr& expr) const {
        if (expr->op == Op::Load || expr->type.is_float() || is_constant(expr)) return false;
        if (expr->args.empty())
            return !assigned_.contains(expr->variable.get()) || telling_.contains(expr->variable.get());
        return std::ranges::any_of(expr->args, [&](const ExprPtr& arg) { return tells(arg); });
    }

    bool branches_on_data(const Statement& statement) const {
        return statement.kind == StatementKind::If && !tells(statement.condition());
    }

    /// Under `i <= j`, a test of the data in `j` bounds `i` too.
    void note_tested(const ExprPtr& expr) {
        if (expr->op == Op::Load || expr->type.is_float()) return;
        if (expr->variable) {
            tested_.insert(expr->variable.get());
            telling_.insert(expr->variable.get());
        }
        for (const ExprPtr& arg : expr->args) note_tested(arg);
    }

    bool feeds_telling_test(const Statement& statement) const {
        if (statement.kind == StatementKind::Assign) return tested_.contains(statement.target().get());
        return (statement.kind == StatementKind::If || is_loop(statement)) &&
               std::ranges::any_of(statement.args, [&](const ExprPtr& arg) { return tells(arg); });
    }

    void find_telling(const Block& block, bool control_tells) {
        for (const Statement& statement : block) {
            if (feeds_telling_test(statement)) {
                for (const ExprPtr& arg : statement.args) note_tested(arg);
            }
            for (const VariablePtr& target : statement.targets) {
                if (statement.kind != StatementKind::Assign || tells(statement.value()) ||
                    (control_tells && !expansions_.is_assigned_once(target)))
                    telling_.insert(target.get());
            }
            find_telling(statement.body, control_tells || !branches_on_data(statement));
            find_telling(statement.otherwise, control_tells || !branches_on_data(statement));
        }
    }

    void find_arrays(const Block& block) {
        for (const Statement& statement : block) {
            for (const ExprPtr& arg : statement.args) {
                for_each_expr(arg, [&](const ExprPtr& expr) {
                    const Variable* array = expr->op == Op::Load ? expr->pointer()->variable.get() : nullptr;
                    if (array != nullptr && array->parameter >= 0 && array->fixed) always_read_.insert(array);
                });
            }
            if (is_loop(statement)) find_arrays(statement.body);
        }
    }

    void hoist(Block& arm, Block& before) const {
        const auto changes = [](const Expr& expr) {
            return expr.op == Op::Load || (expr.variable && expr.variable->step < 0);
        };
        const auto hoisted = [&](const ExprPtr& expr) {
            if (expr->op != Op::Load || !is_value(expr->guard(), 1) ||
                !always_read_.contains(expr->pointer()->variable.get()))
                return expr;
            const ExprPtr index = expansions_.expand(expr->index());
            return any_expr(index, changes)
                       ? expr
                       : let(before, "loaded", with_args(expr, {expr->pointer(), index, expr->guard()}));
        };
        // An operand that is evaluated only in some cases may have been proved for those alone.
        const Rewrite in_every_case = [&](const ExprPtr& expr) {
            Exprs args = expr->args;
            const bool is_lazy = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
            for (std::size_t position = 0; position < args.size(); ++position) {
                if (position == 0 || !is_lazy || !tells(expr->args[0]))
                    args[position] = in_every_case(args[position]);
            }
            return expr->op == Op::Load ? hoisted(expr) : with_args(expr, std::move(args));
        };
        for (Statement& statement : arm) {
            const bool is_plain_store =
                statement.kind == StatementKind::Store && is_value(statement.guard(), 1);
            if (statement.kind != StatementKind::Assign && statement.kind != StatementKind::If &&
                !is_plain_store)
                return;
            for (ExprPtr& arg : statement.args) arg = in_every_case(arg);
            if (!only_assigns(statement)) return;
        }
    }

    analysis::Expansions expansions_;
    VariableSet assigned_;
    VariableSet telling_;
    VariableSet tested_;  ///< What flows into a condition or a loop's range that tells.
    VariableSet always_read_;
};

}  // namespace hoisting

}  // namespace

void hoist_loads(ir::Block& body) {
    const hoisting::Hoister hoister(body);
    ir::for_each_block(body, [&](ir::Block& block) { hoister.rewrite(block); });
}

}  // namespace clary::passes
