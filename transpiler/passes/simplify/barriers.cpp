#include "transpiler/passes/simplify/barriers.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <tuple>

#include "transpiler/analysis/variation.hpp"
#include "transpiler/base/fail.hpp"
#include "transpiler/base/problems.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool differs_in_group(const Expr& expr) {
    return expr.op == Op::GridId || (expr.op == Op::Query && expr.query == Query::LocalId);
}

/// The least and the greatest value that a group's work-items have. For a bool: whether it is true for all of
/// them, and whether for any.
struct Extremes {
    ExprPtr low;
    ExprPtr high;
};

Extremes extremes_of_id(const Expr& id) {
    const auto axis = static_cast<int>(id.integer);
    const ExprPtr size = query(Query::LocalSize, axis);
    const ExprPtr first = id.op == Op::GridId ? binary(Op::Multiply, query(Query::GroupId, axis), size, true)
                                              : index_constant(0);
    return {first, binary(Op::Add, first, binary(Op::Subtract, size, index_constant(1), true), true)};
}

/// None unless the expression moves steadily with the ids.
std::optional<Extremes> extremes_of(const ExprPtr& expr) {
    if (!any_expr(expr, differs_in_group)) return Extremes{expr, expr};
    if (differs_in_group(*expr)) return extremes_of_id(*expr);
    const bool is_wide_integer = expr->type.is_scalar() && expr->type.is_integer() && expr->type.bits() >= 32;
    const bool converts_id = expr->op == Op::Cast && is_wide_integer && differs_in_group(*expr->operand());
    if (expr->type != boolean && !converts_id && !(is_wide_integer && expr->type.is_signed()))
        return std::nullopt;
    const std::optional<Extremes> a = extremes_of(expr->args.front()),
                                  b = expr->args.size() > 1 ? extremes_of(expr->args.back()) : a;
    if (!a || !b) return std::nullopt;
    const auto of = [&](const ExprPtr& left, const ExprPtr& right) {
        return with_args(expr, expr->args.size() == 1 ? Exprs{left} : Exprs{left, right});
    };
    switch (expr->op) {
        case Op::Cast:
            if (expr->type == boolean) return std::nullopt;
            [[fallthrough]];
        case Op::Add:
        case Op::Minimum:
        case Op::Maximum:
        case Op::And:
        case Op::Or: return Extremes{of(a->low, b->low), of(a->high, b->high)};
        case Op::Negate:
        case Op::Not: return Extremes{of(a->high, nullptr), of(a->low, nullptr)};
        case Op::Subtract:
        case Op::Greater:
        case Op::GreaterEqual: return Extremes{of(a->low, b->high), of(a->high, b->low)};
        case Op::Less:
        case Op::LessEqual: return Extremes{of(a->high, b->low), of(a->low, b->high)};
        case Op::Multiply:
        case Op::Divide:
        case Op::FloorDivide: {
            if (b->low != b->high && (a->low != a->high || expr->op != Op::Multiply)) return std::nullopt;
            const ExprPtr first = of(a->low, b->low), last = of(a->high, b->high);
            return Extremes{binary(Op::Minimum, first, last), binary(Op::Maximum, first, last)};
        }
        default: return std::nullopt;
    }
}

/// Whether it is false for groups of any likely size, as is the agreement on `get_local_id(0) > 0`.
bool fails_for_every_group(const ExprPtr& agree) {
    return std::ranges::all_of(std::array{2, 4, 64, 256}, [&](int size) {
        const Rewrite with_size = [&](const ExprPtr& expr) {
            return expr->op == Op::Query && expr->query == Query::LocalSize ? index_constant(size) : expr;
        };
        return is_value(transform(agree, with_size), 0);
    });
}

/// One look at the body, which plans to rewrite the conditions that it can.
class GuardFinder {
public:
    struct Guard {
        Extremes holds;
        int barrier_line = 0;
    };

    explicit GuardFinder(const Block& body) : body_(body), variation_(body, differs_in_group) {
        for_each_statement(body, [&](const Statement& statement) {
            if (statement.kind == StatementKind::Assign &&
                variation_.scope(statement.target()).assignments == 1)
                definitions_[statement.target().get()] = statement.value();
        });
        walk(body, nullptr);
        if (guards.empty() && barrier_ != nullptr)
            base::fail(barrier_->location, base::problem::divergent_barrier, cause_->location.line);
    }

    std::map<const Statement*, Guard> guards;

private:
    /// The expression in ids and numbers of the launch alone, or null.
    ExprPtr in_launch_terms(const ExprPtr& expr, int& room) const {
        if (--room < 0 || expr->reads_memory) return nullptr;
        if (expr->variable && expr->variable->parameter < 0 && expr->variable->step < 0) {
            const auto found = definitions_.find(expr->variable.get());
            return found == definitions_.end() ? nullptr : in_launch_terms(found->second, room);
        }
        Exprs args = expr->args;
        for (ExprPtr& arg : args) {
            arg = in_launch_terms(arg, room);
            if (!arg) return nullptr;
        }
        return with_args(expr, std::move(args));
    }

    bool plan(const Statement& branch, const Statement& barrier) {
        int room = 100;
        const ExprPtr condition =
            branch.kind == StatementKind::If ? in_launch_terms(branch.condition(), room) : nullptr;
        const std::optional<Extremes> holds = condition ? extremes_of(condition) : std::nullopt;
        if (!holds || fails_for_every_group(either(holds->low, negation(holds->high)))) return false;
        guards.try_emplace(&branch, Guard{*holds, barrier.location.line});
        return true;
    }

    /// A flag, such as that of an early return, differs because of the branches that set it.
    void plan_for_flags(const Statement& cause, const Statement& barrier) {
        if (cause.kind != StatementKind::If) return;
        const auto is_tested = [&](const VariablePtr& flag) {
            return flag->type == boolean &&
                   any_expr(cause.condition(), [&](const Expr& expr) { return expr.variable == flag; });
        };
        for_each_statement(body_, [&](const Statement& statement) {
            if (variation_.diverges(statement) && std::ranges::any_of(assigned_in(statement), is_tested))
                plan(statement, barrier);
        });
    }

    void walk(const Block& block, const Statement* cause) {
        for (const Statement& statement : block) {
            if (waits_for_group(statement) && cause != nullptr) {
                if (!plan(*cause, statement)) plan_for_flags(*cause, statement);
                if (barrier_ == nullptr) std::tie(barrier_, cause_) = std::pair(&statement, cause);
            }
            // The outermost comes first: what is inside may differ only because of it.
            const Statement* inner =
                cause == nullptr && variation_.diverges(statement) ? &variation_.cause(statement) : cause;
            walk(statement.body, inner);
            walk(statement.otherwise, inner);
        }
    }

    const Block& body_;
    analysis::Variation variation_;
    Substitution definitions_;
    const Statement* barrier_ = nullptr;  ///< The first that only some work-items may reach,
    const Statement* cause_ = nullptr;    ///< and why.
};

/// A group that disagrees takes neither arm.
void add_uniform_branch(Statement original, const GuardFinder::Guard& guard, Block& out) {
    const base::Location& location = original.location;
    ExprPtr all = guard.holds.low, none = negation(guard.holds.high);
    // The proofs take the first alternative for the likely one.
    if (never_ends(original.body) || size_of(original.otherwise) > size_of(original.body)) {
        std::swap(all, none);
        std::swap(original.body, original.otherwise);
    }
    all = let(out, "all_enter", all, location);
    none = let(out, "none_enter", none, location);
    const std::string message = fmt::format(
        "this condition lets only some work-items of a group reach the barrier on line {}. Choose a grid and "
        "a local_size for which each group agrees on it, or put the barrier outside the condition",
        guard.barrier_line);
    out.push_back({.kind = StatementKind::Check,
                   .args = {either(all, none)},
                   .fault = std::make_shared<Fault>(
                       Fault{manifest::FaultKind::Value, {message}, "the guard of a barrier"}),
                   .location = location});
    Block otherwise = original.otherwise.empty()
                          ? Block{}
                          : block_of(branch(none, std::move(original.otherwise), {}, location));
    out.push_back(branch(all, std::move(original.body), std::move(otherwise), location));
}

}  // namespace

void make_barriers_uniform(Block& body) {
    while (holds_barrier(body)) {
        auto guards = GuardFinder(body).guards;
        if (guards.empty()) return;
        for_each_block(body, [&](Block& block) {
            Block out;
            for (Statement& statement : block) {
                const auto guard = guards.extract(&statement);
                guard ? add_uniform_branch(std::move(statement), guard.mapped(), out)
                      : out.push_back(std::move(statement));
            }
            block = std::move(out);
        });
    }
}

}  // namespace clary::passes
