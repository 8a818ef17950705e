#include "transpiler/passes/adjoints/temporaries.hpp"

#include <algorithm>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/analysis/scopes.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/adjoints/normal_form.hpp"
#include "transpiler/passes/adjoints/places.hpp"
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
            const bool is_definition = statement.kind == StatementKind::Assign &&
                                       scopes.of.at(statement.target().get()).assignments == 1;
            for (ExprPtr& arg : statement.args) {
                // Only in definitions can try_plain_products take the tests out of the chain rule.
                const ExprPtr joined = substitute(arg, values);
                const auto is_tested = [](const Expr& node) {
                    return node.op == Op::Times || node.op == Op::Over;
                };
                if (is_definition || (!is_loop(statement) && !any_expr(joined, is_tested))) arg = joined;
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

void join_claims(ir::Block& body) {
    using namespace ir;
    const auto has_other_name = [](const Expr& node) {
        return node.type.is_pointer() &&
               (!node.variable || (node.variable->parameter < 0 && node.variable->length == 0));
    };
    if (contains(body, StatementKind::Barrier) || any_expr(body, has_other_name)) return;
    const Places places(body, [](const ExprPtr&) { return false; });
    const auto is_same_place = [&](const Statement& a, const Statement& b) {
        const Access &first = places.of(a).places.back().resolved,
                     &second = places.of(b).places.back().resolved;
        return a.member == b.member && same(first.pointer, second.pointer) &&
               same(first.index, second.index) && same(first.guard, second.guard);
    };
    for_each_block(body, [&](Block& block) {
        for (auto claim = block.begin(); claim != block.end(); ++claim) {
            if (!claim->update || claim->targets.empty() || claim->update->only_claims) continue;
            const auto next = std::find_if(claim + 1, block.end(), [&](const Statement& statement) {
                return any_expr(Block{statement}, [&](const Expr& node) {
                    return node.variable == claim->pointer()->variable;
                });
            });
            if (next == block.end() || update_operation(*next) != Op::Add || !is_same_place(*claim, *next))
                continue;
            *claim = assign(
                claim->target(),
                load(claim->target()->type, claim->pointer(), claim->index(), claim->guard(), claim->member),
                claim->location);
            next->value() = ExprPtr(next->value()->right());
            next->update = nullptr;
        }
    });
}

}  // namespace clary::passes
