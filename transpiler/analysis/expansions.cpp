#include "transpiler/analysis/expansions.hpp"

#include "transpiler/ir/build.hpp"

namespace clary::analysis {

using namespace ir;

Expansions::Expansions(const Block& body) {
    for_each_statement(body, [&](const Statement& statement) {
        for (const VariablePtr& target : statement.targets) ++assignments_[target.get()];
    });
    const auto changes = [&](const Expr& expr) { return expr.variable && !is_assigned_once(expr.variable); };
    for_each_statement(body, [&](const Statement& statement) {
        if (statement.kind == StatementKind::Assign && is_assigned_once(statement.target()) &&
            !statement.value()->reads_memory && !any_expr(statement.value(), changes))
            values_[statement.target().get()] = statement.value();
    });
}

bool Expansions::is_assigned_once(const VariablePtr& variable) const {
    const auto found = assignments_.find(variable.get());
    return found == assignments_.end() || found->second == 1;
}

ExprPtr Expansions::expand(const ExprPtr& expr, const VariableSet* only) const {
    // A chain of variables that each read the last one twice would double at every step.
    int room = 100;
    const Rewrite expanded = [&](const ExprPtr& part) {
        const auto found = values_.find(part->variable.get());
        if (found != values_.end() && room > 0 && (only == nullptr || only->contains(found->first))) {
            room -= found->second->size;
            return expanded(found->second);
        }
        Exprs args = part->args;
        for (ExprPtr& arg : args) arg = expanded(arg);
        return with_args(part, std::move(args));
    };
    return expanded(expr);
}

}  // namespace clary::analysis
