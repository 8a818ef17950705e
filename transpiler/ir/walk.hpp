// Visiting and rewriting the IR.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "transpiler/ir/ir.hpp"

namespace clary::ir {

using VariableSet = std::unordered_set<const Variable*>;
using Substitution = std::unordered_map<const Variable*, ExprPtr>;
using Rewrite = std::function<ExprPtr(const ExprPtr&)>;

/// Visits every node, parents first.
void for_each_expr(const ExprPtr& expr, const std::function<void(const ExprPtr&)>& visit);
void for_each_expr(const Block& block, const std::function<void(const ExprPtr&)>& visit);
void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit);
/// Visits every block, the innermost first. `visit` may change it.
void for_each_block(Block& block, const std::function<void(Block&)>& visit);

bool any_expr(const ExprPtr& expr, const std::function<bool(const Expr&)>& test);
bool any_expr(const Block& block, const std::function<bool(const Expr&)>& test);
bool any_statement(const Block& block, const std::function<bool(const Statement&)>& test);
bool contains(const Block& block, StatementKind kind);

/// Applies `rewrite` to every node, children first.
ExprPtr transform(const ExprPtr& expr, const Rewrite& rewrite);
void transform(Block& block, const Rewrite& rewrite);
ExprPtr substitute(const ExprPtr& expr, const Substitution& values);

/// A copy of `block` in which the variables that `is_own` picks are new ones, as `renamed` records.
Block renamed_copy(const Block& block, Substitution& renamed,
                   const std::function<bool(const Variable&)>& is_own);
/// The same, for all the variables that the block assigns.
Block fresh_copy(const Block& block, Substitution renamed = {});

/// The variables that the block assigns, in order of first assignment.
std::vector<VariablePtr> assigned_in(const Block& block);
/// The same for the blocks of an if or a loop.
std::vector<VariablePtr> assigned_in(const Statement& statement);
/// Whether the statement can break out of, or continue, the loop around it.
bool jumps(const Statement& statement);
/// Whether it is an assignment, or an if that holds nothing else.
bool only_assigns(const Statement& statement);
/// Whether work-items wait for each other in the block. A fence is not enough.
bool holds_barrier(const Block& block);
/// Whether control never reaches the end of the block.
bool never_ends(const Block& block);
/// The number of statements and expression nodes.
std::size_t size_of(const Block& block);

inline bool waits_for_group(const Statement& statement) {
    return statement.kind == StatementKind::Barrier || statement.kind == StatementKind::Collective;
}

inline bool is_loop(const Statement& statement) {
    return statement.kind == StatementKind::For || statement.kind == StatementKind::While;
}

}  // namespace clary::ir
