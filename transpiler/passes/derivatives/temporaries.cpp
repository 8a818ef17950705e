#include "transpiler/passes/derivatives/temporaries.hpp"

#include <algorithm>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/analysis/scopes.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"

namespace clary::passes {

void inline_temporaries(ir::Block& body) {
    using namespace ir;
    // In IR nodes: about a line of C.
    constexpr int largest = 24;
    const analysis::Scopes scopes = analysis::find_scopes(body);
    for_each_block(body, [&](Block& block) {
        Substitution values;
        for (Statement& statement : block) {
            if (!is_loop(statement)) {
                for (ExprPtr& arg : statement.args) arg = substitute(arg, values);
            }
            VariableSet changed = analysis::as_set(assigned_in(statement));
            for (const VariablePtr& target : statement.targets) changed.insert(target.get());
            std::erase_if(changed,
                          [&](const Variable* variable) { return scopes.of.at(variable).assignments == 1; });
            if (!changed.empty())
                std::erase_if(values,
                              [&](const auto& entry) { return analysis::mentions(entry.second, changed); });
            if (statement.kind != StatementKind::Assign) continue;
            const VariablePtr& target = statement.target();
            const ExprPtr& value = statement.value();
            const analysis::Scope& scope = scopes.of.at(target.get());
            if (target->temporary && target->type.is_float() && scope.assignments == 1 &&
                !value->reads_memory && (value->args.empty() || (scope.reads == 1 && value->size <= largest)))
                values[target.get()] = value;
        }
    });
    remove_dead_code(body);
}

}  // namespace clary::passes
