#include "transpiler/passes/reference.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {
namespace nudging {

using namespace ir;

// In units of the last place. OpenCL allows a division 2.5, a function 16, and a `half_` function 8192.
constexpr double operator_error = 4;
constexpr double function_error = 32;
constexpr double fast_function_error = 16384;
/// A loop that waits for a result to settle might never end, so a work-item is nudged for only so many trips.
constexpr int most_open_trips = 4096;

bool holds_old_value(const ExprPtr& expr) {
    return any_expr(expr, [](const Expr& node) { return node.is_old_value; });
}

ExprPtr as_plain_load(const ExprPtr& old) {
    return transform(old, [](const ExprPtr& expr) {
        Expr plain = *expr;
        plain.is_old_value = false;
        return expr->is_old_value ? make(std::move(plain)) : expr;
    });
}

bool is_open_loop(const Statement& statement) {
    return statement.kind == StatementKind::While ||
           (statement.kind == StatementKind::For && std::ranges::any_of(statement.body, jumps));
}

class Nudger {
public:
    explicit Nudger(int pattern) : pattern_(pattern), keys_(std::abs(pattern)) {}

    void run(Block& body) {
        for_each_block(body, [&](Block& block) {
            for (Statement& statement : block) rewrite(statement);
        });
        body.insert(body.begin(), assign(trips_, index_constant(0)));
    }

private:
    void rewrite(Statement& statement) {
        for (ExprPtr& arg : statement.args)
            arg = transform(arg, [&](const ExprPtr& expr) { return rewritten(expr); });
        if (is_open_loop(statement))
            statement.body.insert(statement.body.begin(),
                                  assign(trips_, add(read(trips_), index_constant(1))));
        const bool adds_atomically =
            statement.kind == StatementKind::Atomic &&
            (statement.atomic == AtomicOp::Add || statement.atomic == AtomicOp::Subtract);
        if (!(adds_atomically || statement.kind == StatementKind::Collective)) return;
        ExprPtr& value = statement.value();
        if (!value->type.is_float()) return;
        value = adds_atomically ? with_drift(value, load(value->type, statement.pointer(), statement.index(),
                                                         statement.guard(), statement.member))
                                : nudged(value, function_error);
    }

    ExprPtr rewritten(const ExprPtr& expr) {
        if (!expr->type.is_float()) return expr;
        const bool is_sum = expr->op == Op::Add || expr->op == Op::Subtract;
        if (holds_old_value(expr)) return is_sum ? drifting_update(expr) : expr;
        if (is_sum) {
            const ExprPtr right = expr->op == Op::Add ? expr->right() : unary(Op::Negate, expr->right());
            return named(Op::Support, expr->type, "nudged_sum",
                         {expr->left(), right, error(expr->type, operator_error), key()});
        }
        if (expr->op == Op::Multiply || expr->op == Op::Divide) return nudged(expr, operator_error);
        if (expr->op != Op::Map && expr->op != Op::Call && expr->op != Op::Support) return expr;
        Exprs args = expr->args;
        // One such as `dot` may cancel within itself.
        for (ExprPtr& arg : args) {
            if (expr->op == Op::Call && arg->type.is_float()) arg = nudged(arg, operator_error);
        }
        const bool is_fast = expr->text.starts_with("native_") || expr->text.starts_with("half_");
        return nudged(with_args(expr, std::move(args)), is_fast ? fast_function_error : function_error);
    }

    /// The update keeps its form, and so stays one atomic.
    ExprPtr drifting_update(const ExprPtr& sum) {
        Exprs args = sum->args;
        const std::size_t old = holds_old_value(args[0]) ? 0 : 1;
        if (!holds_old_value(args[1 - old]))
            args[1 - old] = with_drift(args[1 - old], as_plain_load(args[old]));
        return with_args(sum, std::move(args));
    }

    /// The term, with the error of adding it to this total.
    ExprPtr with_drift(const ExprPtr& term, const ExprPtr& total) {
        return add(
            term, named(Op::Support, term->type, "nudge", {total, error(term->type, operator_error), key()}));
    }

    ExprPtr nudged(const ExprPtr& value, double units) {
        return named(Op::Support, value->type, "nudged", {value, error(value->type, units), key()});
    }

    ExprPtr error(const Type& type, double units) const {
        const double relative = std::ldexp(pattern_ < 0 ? -units : units, type.bits() == 64 ? -52 : -23);
        return select(binary(Op::Less, read(trips_), index_constant(most_open_trips)),
                      real_constant(type, relative), real_constant(type, 0));
    }

    /// Each place has its own, so that two equal products do not move together.
    ExprPtr key() { return constant(uint64, std::abs(pattern_) == 1 ? 0 : keys_() | 1U); }

    int pattern_;
    std::mt19937_64 keys_;
    VariablePtr trips_ = variable("open_trips", int64);
};

}  // namespace nudging
}  // namespace

void remove_prints(ir::Block& body) {
    ir::for_each_block(body, [](ir::Block& block) {
        std::erase_if(block, [](const ir::Statement& one) { return one.kind == ir::StatementKind::Print; });
    });
}

void nudge_floats(ir::Block& body, int pattern) {
    nudging::Nudger(pattern).run(body);
}

}  // namespace clary::passes
