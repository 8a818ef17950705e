#include "transpiler/passes/ranges/deferred_checks.hpp"

#include <algorithm>
#include <set>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/passes/ranges/loop_checks.hpp"

namespace clary::passes {
namespace {

namespace deferral {

using namespace ir;
using analysis::Expansions;

/// Leaves room to add two such indices in 32 bits.
constexpr double largest_float_index = 1 << 29;

bool holds(const Statement& statement, const std::function<bool(const Statement&)>& test) {
    return test(statement) || any_statement(statement.body, test) || any_statement(statement.otherwise, test);
}

/// The edge code sets up its private memory afresh, so a store there does not count.
bool is_effect(const Statement& statement) {
    using enum StatementKind;
    if (statement.kind == Store) return statement.pointer()->type.pointee_space() != Space::Private;
    return !std::set{Assign, If, For, While, Break, Continue, Check}.contains(statement.kind);
}

/// The integer variables that flow into an index.
VariableSet index_variables(const Block& body) {
    VariableSet found;
    const std::function<void(const ExprPtr&)> mark = [&](const ExprPtr& expr) {
        if (!expr->type.is_integer() || expr->op == Op::Load || expr->op == Op::BitXor ||
            expr->op == Op::BitAnd)
            return;
        if (expr->variable) found.insert(expr->variable.get());
        std::ranges::for_each(expr->args, mark);
    };
    for_each_expr(body, [&](const ExprPtr& expr) {
        if (expr->op == Op::Load) mark(expr->index());
    });
    for (std::size_t known = 0; known != found.size() + 1;) {
        known = found.size() + 1;
        for_each_statement(body, [&](const Statement& statement) {
            if (statement.writes_memory()) mark(statement.index());
            if (statement.kind == StatementKind::Assign && found.contains(statement.target().get()))
                mark(statement.value());
        });
    }
    return found;
}

bool is_long_from_float(const Expr& expr) {
    return expr.op == Op::Cast && expr.type == int64 && expr.operand()->type.is_float();
}

/// What the statements that stay behind forbid of those that would move ahead of them.
struct Obstacles {
    VariableSet assigned;
    VariableSet mentioned;
    bool has_effects = false;

    void add(const Statement& statement) {
        holds(statement, [&](const Statement& part) {
            has_effects = has_effects || is_effect(part) || part.writes_memory();
            for (const VariablePtr& target : part.targets) {
                assigned.insert(target.get());
                mentioned.insert(target.get());
            }
            for (const ExprPtr& arg : part.args)
                for_each_expr(arg, [&](const ExprPtr& expr) { mentioned.insert(expr->variable.get()); });
            return false;
        });
    }

    bool stop(const ExprPtr& expr) const {
        return (has_effects && expr->reads_memory) || analysis::mentions(expr, assigned);
    }

    bool stop(const Statement& statement) const {
        return holds(statement, [&](const Statement& part) {
            return is_effect(part) || (part.writes_memory() && !mentioned.empty()) ||
                   std::ranges::any_of(part.args, [&](const ExprPtr& arg) { return stop(arg); }) ||
                   std::ranges::any_of(part.targets, [&](const VariablePtr& target) {
                       return mentioned.contains(target.get());
                   });
        });
    }
};

class Deferrer {
public:
    Deferrer(const Block& body, Formula& formula, Precondition& precondition)
        : definitions_(body),
          indices_(index_variables(body)),
          formula_(formula),
          precondition_(precondition) {}

    DeferredChecks run(Block& body) {
        Block rest = body;
        Obstacles obstacles;
        Block start = extract(rest, obstacles);
        if (std::ranges::none_of(start, [&](const Statement& statement) { return gains(statement); }))
            return {};
        convert(start, {});
        transform(rest, [&](const ExprPtr& expr) {
            return passed_.contains(expr->variable.get()) ? truth(true) : expr;
        });

        // Computing an index again keeps plain how it moves, which a variable set in another branch would
        // hide.
        VariableSet in_branches;
        for (const Statement& statement : start) in_branches.merge(analysis::as_set(assigned_in(statement)));
        const Expansions converted(start);
        std::erase_if(in_branches,
                      [&](const Variable* variable) { return obstacles.assigned.contains(variable); });
        transform(rest, [&](const ExprPtr& expr) {
            if (!expr->variable || !expr->type.is_integer()) return expr;
            const ExprPtr value = converted.expand(expr, &in_branches);
            return analysis::mentions(value, obstacles.assigned) ? expr : value;
        });

        body = block_of(assign(is_valid_, truth(true)));
        append(body, std::move(start));
        body.push_back(branch(vote(read(is_valid_)), std::move(rest), block_of(abandon_tile())));
        return std::move(checks_);
    }

private:
    /// An index that is replaced where it is out of range.
    struct Clamp {
        VariablePtr index;
        ExprPtr safe;
        ExprPtr is_there;  ///< Whether there is a first element.
    };

    /// Where a block stands.
    struct Place {
        bool is_conditional = false;
        bool is_tested =
            false;  ///< In a loop whose indices were tested before it, and must keep their values.
    };

    bool gains(const Statement& statement) const {
        return holds(statement, [&](const Statement& part) {
            return part.kind == StatementKind::Check ||
                   (part.kind == StatementKind::Assign && indices_.contains(part.target().get()) &&
                    any_expr(part.value(), is_long_from_float));
        });
    }

    /// Takes from the block what can run before any effect, up to the last statement that gains by it.
    Block extract(Block& block, Obstacles& obstacles) {
        std::size_t count = block.size();
        while (count > 0 && !gains(block[count - 1])) --count;
        Block start, rest;
        for (Statement& statement : block) {
            const bool is_wanted = count > 0;
            count -= is_wanted ? 1 : 0;
            if (is_wanted && !obstacles.stop(statement)) {
                start.push_back(std::move(statement));
                continue;
            }
            if (gains(statement) &&
                std::ranges::none_of(statement.args, [&](const ExprPtr& arg) { return obstacles.stop(arg); }))
                extract_from(statement, obstacles, start);
            obstacles.add(statement);
            rest.push_back(std::move(statement));
        }
        block = std::move(rest);
        return start;
    }

    void extract_from(Statement& statement, const Obstacles& obstacles, Block& start) {
        if (statement.kind == StatementKind::If) {
            statement.condition() = let(start, "taken", statement.condition());
            Obstacles in_body = obstacles, in_otherwise = obstacles;
            Block body = extract(statement.body, in_body);
            start.push_back(
                branch(statement.condition(), std::move(body), extract(statement.otherwise, in_otherwise)));
            return;
        }
        Statement unchecked = statement;
        Block hoisted;
        const ExprPtr is_safe = hoist_checks(unchecked, definitions_, hoisted);
        if (hoisted.empty() || obstacles.stop(is_safe)) return;
        statement = std::move(unchecked);
        start.push_back({.kind = StatementKind::Check, .args = {is_safe}});
        append(checks_.hoisted, std::move(hoisted));
    }

    void note(Block& out, const ExprPtr& condition) const {
        if (!is_value(condition, 1)) out.push_back(assign(is_valid_, both(read(is_valid_), condition)));
    }

    void convert(Block& block, Place place) {
        std::unordered_map<std::size_t, IndexCheck> tests;
        for (std::size_t position = 0; position < block.size(); ++position) {
            const std::optional<IndexCheck> check = find_index_check(block, position, definitions_);
            if (!check) continue;
            if (check->wrap) block[*check->wrap].value() = check->index;
            tests[check->test] = *check;
        }
        Block out;
        for (std::size_t position = 0; position < block.size(); ++position) {
            Statement& statement = block[position];
            for (ExprPtr& arg : statement.args)
                arg = transform(
                    arg, [&](const ExprPtr& expr) { return expr->op == Op::Load ? unguarded(expr) : expr; });
            if (statement.kind == StatementKind::Check) {
                note(out, statement.condition());
                if (statement.fault) checks_.noted.push_back(statement);
                continue;
            }
            Place inner = place;
            inner.is_conditional |= statement.kind == StatementKind::If;
            if (statement.kind == StatementKind::For) inner.is_tested |= protect(statement, out);
            if (statement.kind == StatementKind::While)
                statement.condition() = both(vote(read(is_valid_)), statement.condition());
            if (statement.kind == StatementKind::Assign && indices_.contains(statement.target().get()) &&
                !place.is_tested)
                statement.value() = with_small_casts(statement.value(), out);
            convert(statement.body, inner);
            convert(statement.otherwise, inner);
            out.push_back(std::move(statement));
            if (const auto test = tests.find(position); test != tests.end()) clamp(out, place.is_conditional);
        }
        block = std::move(out);
    }

    /// After a failure, a loop's bounds may come from the wrong element, and its indices may be out of range.
    /// Says whether any of its checks are now made before it.
    bool protect(Statement& loop, Block& out) {
        const ExprPtr is_safe = hoist_checks(loop, definitions_, checks_.hoisted);
        const bool is_tested = !is_value(is_safe, 1);
        note(out, is_safe);
        const auto is_data = [](const Expr& expr) {
            return expr.op == Op::Load || (expr.variable && expr.variable->step < 0);
        };
        const auto has_data = [&](const ExprPtr& bound) {
            return any_expr(definitions_.expand(bound), is_data);
        };
        if (!is_tested && std::ranges::none_of(loop.args, has_data)) return false;
        loop.start() = let(out, "start", loop.start());
        loop.stop() = let(out, "stop", select(vote(read(is_valid_)), loop.stop(), loop.start()));
        return is_tested;
    }

    /// The block ends with `inside = in_range(index, extent)`.
    void clamp(Block& out, bool is_conditional) {
        const VariablePtr inside = out.back().target();
        const ExprPtr test = out.back().value(), index = test->left(), extent = test->right();
        passed_.insert(inside.get());
        const StepIndex length = extent->variable ? extent->variable->step : -1;
        if (!index->variable || !definitions_.is_assigned_once(index->variable) ||
            (length < 0 && !is_constant(extent)))
            return;
        ExprPtr is_there = binary(Op::Greater, extent, index_constant(0));
        // An array that only some launches use may well be empty in the others.
        if (length >= 0 && !is_conditional) {
            precondition_.require_nonnegative(formula_.subtract(length, formula_.constant(1)));
            is_there = truth(true);
        }
        clamps_[inside.get()] = {index->variable, let(out, "safe", select(test, index, index_constant(0))),
                                 is_there};
    }

    ExprPtr unguarded(const ExprPtr& load) const {
        const VariablePtr& array = load->pointer()->variable;
        if (!array || (array->parameter < 0 && array->length == 0) ||
            (load->type.is_vector() && array->type.pointee().is_scalar() &&
             !array->type.pointee().is_complex()))
            return load;
        ExprPtr index = load->index();
        const Rewrite without_clamped = [&](const ExprPtr& guard) {
            if (guard->op == Op::And) {
                const ExprPtr left = without_clamped(guard->left());
                return both(left, without_clamped(guard->right()));
            }
            const auto found = clamps_.find(guard->variable.get());
            if (found == clamps_.end() || !analysis::mentions(index, {found->second.index.get()}))
                return guard;
            index = substitute(index, {{found->second.index.get(), found->second.safe}});
            return found->second.is_there;
        };
        const ExprPtr guard = without_clamped(load->guard());
        return with_args(load, {load->pointer(), index, guard});
    }

    /// No vector unit before AVX-512 converts floats to 64-bit integers.
    ExprPtr with_small_casts(const ExprPtr& expr, Block& out) const {
        if (is_long_from_float(*expr)) {
            const Type& real = expr->operand()->type;
            const ExprPtr given = let(out, "position", expr->operand());
            const ExprPtr small = let(out, "small",
                                      named(Op::Support, real, "within",
                                            {given, real_constant(real, -largest_float_index),
                                             real_constant(real, largest_float_index)}));
            note(out, binary(Op::Equal, small, given));
            return cast(int64, make({.op = Op::Cast, .no_overflow = true, .type = int32, .args = {small}}));
        }
        if (!expr->type.is_integer() || expr->op == Op::Select || expr->op == Op::Load) return expr;
        Exprs args = expr->args;
        for (ExprPtr& arg : args) arg = with_small_casts(arg, out);
        return with_args(expr, std::move(args));
    }

    Expansions definitions_;
    VariableSet indices_;
    Formula& formula_;
    Precondition& precondition_;
    VariablePtr is_valid_ = variable("is_valid", boolean);
    std::unordered_map<const Variable*, Clamp>
        clamps_;          ///< By the variable that tells whether it is in range.
    VariableSet passed_;  ///< Such variables, which hold wherever the effects run.
    DeferredChecks checks_;
};

}  // namespace deferral

}  // namespace

DeferredChecks defer_checks(ir::Block& body, ir::Formula& formula, Precondition& precondition) {
    return deferral::Deferrer(body, formula, precondition).run(body);
}

}  // namespace clary::passes
