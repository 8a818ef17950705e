#include "transpiler/analysis/scopes.hpp"

#include <deque>

#include "transpiler/ir/walk.hpp"

namespace clary::analysis {
namespace {

class ScopeFinder {
public:
    Scopes run(const ir::Block& body) {
        walk(body, nullptr);
        for (auto& [variable, scope] : scopes_.of) {
            const Position& position = *positions_.at(variable);
            scope.first = position.statement;
            scope.depth = position.depth + (position.statement->kind == ir::StatementKind::For &&
                                                    position.statement->target().get() == variable
                                                ? 1
                                                : 0);
        }
        return std::move(scopes_);
    }

private:
    struct Position {
        const ir::Block* block;
        const ir::Statement* statement;
        const Position* outer;
        int depth;
    };

    Scope& note(const ir::VariablePtr& variable, const Position& here) {
        const auto [entry, is_new] = positions_.try_emplace(variable.get(), &here);
        if (is_new) scopes_.in_order.push_back(variable);
        const Position*& first = entry->second;
        while (first->depth >= std::ssize(open_) || open_[first->depth] != first->block) first = first->outer;
        return scopes_.of[variable.get()];
    }

    void note_reads(const ir::Expr& expr, const Position& here) {
        if (expr.variable) ++note(expr.variable, here).reads;
        for (const ir::ExprPtr& arg : expr.args) note_reads(*arg, here);
    }

    void walk(const ir::Block& block, const Position* outer) {
        open_.push_back(&block);
        for (const ir::Statement& statement : block) {
            const Position& here =
                store_.emplace_back(Position{&block, &statement, outer, static_cast<int>(open_.size()) - 1});
            for (const ir::ExprPtr& arg : statement.args) note_reads(*arg, here);
            for (const ir::VariablePtr& target : statement.targets) ++note(target, here).assignments;
            walk(statement.body, &here);
            walk(statement.otherwise, &here);
        }
        open_.pop_back();
    }

    Scopes scopes_;
    std::deque<Position> store_;
    std::vector<const ir::Block*> open_;
    std::unordered_map<const ir::Variable*, const Position*> positions_;
};

}  // namespace

Scopes find_scopes(const ir::Block& body) {
    return ScopeFinder().run(body);
}

}  // namespace clary::analysis
