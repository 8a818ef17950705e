#include "transpiler/passes/simplify/join_stores.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool reads_any(const ExprPtr& expr, const std::vector<VariablePtr>& variables) {
    return any_expr(expr, [&](const Expr& node) {
        return node.variable &&
               std::find(variables.begin(), variables.end(), node.variable) != variables.end();
    });
}

/// The pointer, index and guard of the arm's last store, with the arm's own assignments written out.
std::optional<Exprs> final_target(const Block& arm) {
    constexpr int largest_address = 100;
    if (arm.empty() || arm.back().kind != StatementKind::Store || !arm.back().value()->type.is_scalar())
        return std::nullopt;
    Exprs target(arm.back().args.begin(), arm.back().args.begin() + 3);
    for (auto statement = arm.rbegin() + 1; statement != arm.rend(); ++statement) {
        const std::vector<VariablePtr> nested = assigned_in(*statement);
        for (ExprPtr& part : target) {
            if (reads_any(part, nested) || part->size > largest_address) return std::nullopt;
            if (!reads_any(part, statement->targets)) continue;
            if (statement->kind != StatementKind::Assign) return std::nullopt;
            part = substitute(part, {{statement->target().get(), statement->value()}});
        }
    }
    return target;
}

/// The store that can follow the `if` in place of its arms' last statements, which it then changes.
std::optional<Statement> take_common_store(Statement& branch) {
    const std::optional<Exprs> first = final_target(branch.body), second = final_target(branch.otherwise);
    if (!first || !second || !std::equal(first->begin(), first->end(), second->begin(), same))
        return std::nullopt;
    const Statement &one = branch.body.back(), &other = branch.otherwise.back();
    const std::vector<VariablePtr> changed = assigned_in(branch);
    const auto may_change = [&](const ExprPtr& part) {
        return part->reads_memory || reads_any(part, changed);
    };
    if (one.member != other.member || one.value()->type != other.value()->type ||
        std::any_of(first->begin(), first->end(), may_change))
        return std::nullopt;
    const VariablePtr value = variable("stored", one.value()->type, true);
    Statement common = one;
    common.args = {(*first)[0], (*first)[1], (*first)[2], read(value)};
    for (Block* arm : {&branch.body, &branch.otherwise})
        arm->back() = assign(value, arm->back().value(), arm->back().location);
    return common;
}

}  // namespace

void join_stores(Block& body) {
    for_each_block(body, [](Block& block) {
        Block out;
        for (Statement& statement : block) {
            std::optional<Statement> common =
                statement.kind == StatementKind::If ? take_common_store(statement) : std::nullopt;
            out.push_back(std::move(statement));
            if (common) out.push_back(std::move(*common));
        }
        block = std::move(out);
    });
}

}  // namespace clary::passes
