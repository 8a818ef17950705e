#include "transpiler/analysis/variation.hpp"
#include "transpiler/ir/tiles.hpp"

#include <algorithm>

namespace clary::analysis {
namespace {

const ir::Variable* owned_array(const ir::ExprPtr& pointer) {
    return pointer->variable && pointer->variable->length > 0 ? pointer->variable.get() : nullptr;
}

}  // namespace

Variation::Variation(const ir::Block& body, Seed differs)
    : differs_(std::move(differs)), scopes_(find_scopes(body)) {
    const auto progress = [&] { return varying_.size() + causes_.size() + varying_arrays_.size(); };
    std::size_t before = 0;
    do {
        before = progress();
        walk(body, {});
    } while (progress() != before);
}

Variation::Variation(const ir::Block& body, int axis)
    : Variation(body,
                [axis](const ir::Expr& expr) { return expr.op == ir::Op::GridId && expr.integer == axis; }) {}

bool Variation::varies(const ir::ExprPtr& expr) const {
    if (expr->args.empty()) return varying_.contains(expr->variable.get()) || differs_(*expr);
    if (ir::is_vote(*expr)) return false;
    if (expr->op == ir::Op::Load && !varying_arrays_.empty() &&
        expr->pointer()->type.pointee_space() == ir::Space::Private) {
        const ir::Variable* array = owned_array(expr->pointer());
        if (array == nullptr || varying_arrays_.contains(array) || varying_arrays_.contains(nullptr))
            return true;
    }
    return std::any_of(expr->args.begin(), expr->args.end(),
                       [&](const ir::ExprPtr& arg) { return varies(arg); });
}

bool Variation::gives_several(const ir::Statement& collective) const {
    if (collective.collective == ir::Collective::Broadcast) return varies(collective.args[1]);
    return collective.collective == ir::Collective::Scan || collective.args.size() > 1;
}

void Variation::walk(const ir::Block& block, const Control& control) {
    for (const ir::Statement& statement : block) {
        const ir::Exprs& args = statement.args;
        const bool differs = statement.kind == ir::StatementKind::Collective
                                 ? gives_several(statement)
                                 : statement.kind == ir::StatementKind::Atomic ||
                                       std::any_of(args.begin(), args.end(),
                                                   [&](const ir::ExprPtr& arg) { return varies(arg); });
        for (const ir::VariablePtr& target : statement.targets) {
            const bool value_differs = statement.kind == ir::StatementKind::For
                                           ? varies(statement.start()) || varies(statement.step())
                                           : differs;
            if (value_differs || scope(target).depth < control.divergent_depth) varying_.insert(target.get());
        }
        if (statement.kind == ir::StatementKind::Store &&
            statement.pointer()->type.pointee_space() == ir::Space::Private &&
            (differs || control.divergent_depth > 0)) {
            varying_arrays_.insert(owned_array(statement.pointer()));
        }
        const bool is_jump =
            statement.kind == ir::StatementKind::Break || statement.kind == ir::StatementKind::Continue;
        if (is_jump && control.divergent_if != nullptr)
            causes_.try_emplace(control.loop, control.divergent_if);
        if (statement.kind != ir::StatementKind::If && !ir::is_loop(statement)) continue;

        if (differs) causes_.try_emplace(&statement, &statement);
        Control inner = control;
        ++inner.depth;
        if (diverges(statement)) inner.divergent_depth = inner.depth;
        if (ir::is_loop(statement)) {
            inner.loop = &statement;
            inner.divergent_if = nullptr;
        } else if (differs) {
            inner.divergent_if = &statement;
        }
        walk(statement.body, inner);
        walk(statement.otherwise, inner);
    }
}

}  // namespace clary::analysis
