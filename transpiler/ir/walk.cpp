#include "transpiler/ir/walk.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"

namespace clary::ir {
namespace {

std::vector<VariablePtr> assigned_in_all(std::initializer_list<const Block*> blocks) {
    std::vector<VariablePtr> assigned;
    VariableSet seen;
    for (const Block* block : blocks) {
        for_each_statement(*block, [&](const Statement& statement) {
            for (const VariablePtr& target : statement.targets) {
                if (seen.insert(target.get()).second) assigned.push_back(target);
            }
        });
    }
    return assigned;
}

}  // namespace

void for_each_expr(const ExprPtr& expr, const std::function<void(const ExprPtr&)>& visit) {
    visit(expr);
    for (const ExprPtr& arg : expr->args) for_each_expr(arg, visit);
}

void for_each_expr(const Block& block, const std::function<void(const ExprPtr&)>& visit) {
    for_each_statement(block, [&](const Statement& statement) {
        for (const ExprPtr& arg : statement.args) for_each_expr(arg, visit);
    });
}

void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit) {
    for (const Statement& statement : block) {
        visit(statement);
        for_each_statement(statement.body, visit);
        for_each_statement(statement.otherwise, visit);
    }
}

void for_each_block(Block& block, const std::function<void(Block&)>& visit) {
    for (Statement& statement : block) {
        if (!statement.body.empty()) for_each_block(statement.body, visit);
        if (!statement.otherwise.empty()) for_each_block(statement.otherwise, visit);
    }
    visit(block);
}

bool any_expr(const ExprPtr& expr, const std::function<bool(const Expr&)>& test) {
    return test(*expr) || std::any_of(expr->args.begin(), expr->args.end(),
                                      [&](const ExprPtr& arg) { return any_expr(arg, test); });
}

bool any_expr(const Block& block, const std::function<bool(const Expr&)>& test) {
    return any_statement(block, [&](const Statement& statement) {
        return std::any_of(statement.args.begin(), statement.args.end(),
                           [&](const ExprPtr& arg) { return any_expr(arg, test); });
    });
}

bool any_statement(const Block& block, const std::function<bool(const Statement&)>& test) {
    return std::any_of(block.begin(), block.end(), [&](const Statement& statement) {
        return test(statement) || any_statement(statement.body, test) ||
               any_statement(statement.otherwise, test);
    });
}

bool contains(const Block& block, StatementKind kind) {
    return any_statement(block, [&](const Statement& statement) { return statement.kind == kind; });
}

ExprPtr transform(const ExprPtr& expr, const Rewrite& rewrite) {
    Exprs args;
    for (std::size_t index = 0; index < expr->args.size(); ++index) {
        ExprPtr arg = transform(expr->args[index], rewrite);
        if (args.empty() && arg != expr->args[index]) args = expr->args;
        if (!args.empty()) args[index] = std::move(arg);
    }
    return rewrite(args.empty() ? expr : with_args(expr, std::move(args)));
}

void transform(Block& block, const Rewrite& rewrite) {
    for (Statement& statement : block) {
        for (ExprPtr& arg : statement.args) arg = transform(arg, rewrite);
        transform(statement.body, rewrite);
        transform(statement.otherwise, rewrite);
    }
}

ExprPtr substitute(const ExprPtr& expr, const Substitution& values) {
    // Not `transform`: a fold may hand back a replacement, which must not be replaced in turn.
    if (expr->op == Op::Variable) {
        const auto found = values.find(expr->variable.get());
        return found == values.end() ? expr : found->second;
    }
    Exprs args = expr->args;
    for (ExprPtr& arg : args) arg = substitute(arg, values);
    return with_args(expr, std::move(args));
}

Block renamed_copy(const Block& block, Substitution& renamed,
                   const std::function<bool(const Variable&)>& is_own) {
    const auto note = [&](const VariablePtr& found) {
        if (found && !renamed.contains(found.get()) && is_own(*found))
            renamed[found.get()] = read(clone(found));
    };
    for_each_expr(block, [&](const ExprPtr& expr) { note(expr->variable); });
    Block copy = block;
    for_each_block(copy, [&](Block& inner) {
        for (Statement& statement : inner) {
            for (VariablePtr& target : statement.targets) {
                note(target);
                if (const auto found = renamed.find(target.get()); found != renamed.end()) {
                    target = found->second->variable;
                }
            }
            for (ExprPtr& arg : statement.args) arg = substitute(arg, renamed);
        }
    });
    return copy;
}

Block fresh_copy(const Block& block, Substitution renamed) {
    VariableSet own;
    for (const VariablePtr& target : assigned_in(block)) own.insert(target.get());
    return renamed_copy(block, renamed, [&](const Variable& found) { return own.contains(&found); });
}

std::vector<VariablePtr> assigned_in(const Block& block) {
    return assigned_in_all({&block});
}

std::vector<VariablePtr> assigned_in(const Statement& statement) {
    return assigned_in_all({&statement.body, &statement.otherwise});
}

bool jumps(const Statement& statement) {
    if (statement.kind == StatementKind::Break || statement.kind == StatementKind::Continue) return true;
    return statement.kind == StatementKind::If &&
           (std::any_of(statement.body.begin(), statement.body.end(), jumps) ||
            std::any_of(statement.otherwise.begin(), statement.otherwise.end(), jumps));
}

bool only_assigns(const Statement& statement) {
    return statement.kind == StatementKind::Assign ||
           (statement.kind == StatementKind::If && std::ranges::all_of(statement.body, only_assigns) &&
            std::ranges::all_of(statement.otherwise, only_assigns));
}

bool holds_barrier(const Block& block) {
    return any_statement(block, waits_for_group);
}

bool never_ends(const Block& block) {
    if (block.empty()) return false;
    const Statement& last = block.back();
    return last.kind == StatementKind::Break || last.kind == StatementKind::Continue ||
           last.kind == StatementKind::Return ||
           (last.kind == StatementKind::If && never_ends(last.body) && never_ends(last.otherwise));
}

std::size_t size_of(const Block& block) {
    std::size_t size = 0;
    for_each_statement(block, [&](const Statement& statement) {
        ++size;
        for (const ExprPtr& arg : statement.args) size += arg->size;
    });
    return size;
}

}  // namespace clary::ir
