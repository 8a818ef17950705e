#include "transpiler/analysis/definitions.hpp"

#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/scopes.hpp"

namespace clary::analysis {

BodyFacts::BodyFacts(const ir::Block& body) {
    Scopes scopes = find_scopes(body);
    for (const auto& [variable, scope] : scopes.of) {
        if (scope.assignments == 1 && scope.first->targets.size() == 1 &&
            scope.first->target().get() == variable)
            set_once.insert(variable);
    }
    variables = std::move(scopes.in_order);
    const ir::Function function{.body = body};
    written = find_memory_use({&function}).written;
}

Definitions::Definitions(const ir::Block& body, const BodyFacts& facts) : facts_(facts) {
    // In IR nodes. A chain of definitions may double at each link.
    constexpr int largest = 300;
    for (const ir::VariablePtr& variable : ir::assigned_in(body)) assigned_.insert(variable.get());
    const auto is_unsteady = [&](const ir::Expr& node) {
        return may_change(node) && !facts.set_once.contains(node.variable.get());
    };
    ir::for_each_statement(body, [&](const ir::Statement& statement) {
        if (statement.kind != ir::StatementKind::Assign || !facts.set_once.contains(statement.target().get()))
            return;
        const ir::ExprPtr value = resolved(statement.value());
        if (value->size <= largest && !ir::any_expr(value, is_unsteady))
            values_[statement.target().get()] = value;
    });
}

Definitions::Definitions(const ir::Statement& loop, const BodyFacts& facts) : Definitions(loop.body, facts) {
    for (const ir::VariablePtr& counter : loop.targets) assigned_.insert(counter.get());
}

bool Definitions::is_fixed(const ir::ExprPtr& expr) const {
    return !ir::any_expr(expr, [&](const ir::Expr& node) { return may_change(node); });
}

bool Definitions::may_change(const ir::Expr& node) const {
    if (node.op != ir::Op::Load) return assigned_.contains(node.variable.get());
    const ir::Variable* array = node.pointer()->variable.get();
    return array == nullptr || (array->parameter < 0 && array->bytes.empty()) ||
           facts_.written.contains(array);
}

}  // namespace clary::analysis
