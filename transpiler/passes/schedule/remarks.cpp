#include "transpiler/passes/schedule/remarks.hpp"

#include <fmt/format.h>

#include <set>

#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

/// What a check tests, or what a statement's targets take their value from.
ir::ExprPtr source_of(const ir::Statement& statement) {
    switch (statement.kind) {
        case ir::StatementKind::Check: return statement.condition();
        case ir::StatementKind::Assign: return statement.value();
        case ir::StatementKind::For: return statement.start();
        default: return statement.args.empty() ? nullptr : statement.args.front();
    }
}

}  // namespace

std::vector<Remark> remark_on_checks(const ir::Kernel& kernel, const ir::Block& hot, const ir::Block& edge,
                                     std::string_view otherwise) {
    std::vector<Remark> remarks;
    std::set<std::tuple<const base::Source*, int, std::string>> seen;
    ir::VariableSet from_data;
    for (const ir::Block* block : {&hot, &edge}) {
        ir::for_each_statement(*block, [&](const ir::Statement& statement) {
            const ir::ExprPtr source = source_of(statement);
            const bool reads_data =
                source && ir::any_expr(source, [&](const ir::Expr& expr) {
                    return expr.op == ir::Op::Load || from_data.contains(expr.variable.get());
                });
            for (const ir::VariablePtr& target : statement.targets) {
                if (reads_data || statement.kind == ir::StatementKind::Atomic) from_data.insert(target.get());
            }
            if (statement.kind != ir::StatementKind::Check ||
                !seen.emplace(statement.location.source, statement.location.line, statement.fault->subject)
                     .second)
                return;
            const std::string_view reason = block == &edge ? "only at the edges of the grid"
                                            : reads_data   ? "it depends on data"
                                                           : otherwise;
            remarks.push_back(
                {statement.location, fmt::format("{} is checked: {}", statement.fault->subject, reason)});
        });
        if (remarks.empty() && block == &hot)
            remarks.push_back({kernel.location, "no checks remain in the hot path"});
    }
    return remarks;
}

void remark_on_moved_checks(const ir::Block& checks, std::string_view how, std::vector<Remark>& remarks) {
    for (const ir::Statement& check : checks) {
        for (Remark& remark : remarks) {
            const base::Location& location = remark.location;
            std::string& text = remark.text;
            if (location.source == check.location.source && location.line == check.location.line &&
                text.starts_with(check.fault->subject + " is checked") && !text.ends_with(')'))
                text += fmt::format(" ({})", how);
        }
    }
}

}  // namespace clary::passes
