#include "transpiler/passes/simplify/single_precision.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool is_double(const Type& type) {
    return type.is_number() && type.scalar == Scalar::Float64;
}

bool rounds_double(const Expr& expr) {
    return expr.op == Op::Cast && expr.type.scalar == Scalar::Float32 && is_double(expr.operand()->type);
}

/// Whether rounding the operands first gives the same result.
bool commutes_with_rounding(const Expr& expr) {
    return expr.op == Op::Select || expr.op == Op::Negate || expr.op == Op::Swizzle;
}

VariablePtr in_single(const Variable& variable) {
    Variable single = variable;
    single.type.scalar = Scalar::Float32;
    return std::make_shared<const Variable>(std::move(single));
}

/// The variables whose digits past a float's can matter.
VariableSet needing_all_digits(const Block& body) {
    VariableSet needed;
    const std::function<void(const Expr&, bool)> visit = [&](const Expr& expr, bool is_rounded) {
        if (expr.variable && !is_rounded) needed.insert(expr.variable.get());
        for (const ExprPtr& arg : expr.args)
            visit(*arg, is_double(arg->type) &&
                            (rounds_double(expr) || (is_rounded && commutes_with_rounding(expr))));
    };
    for (std::size_t known = 0; known != needed.size() + 1;) {
        known = needed.size() + 1;
        for_each_statement(body, [&](const Statement& statement) {
            const bool copies = statement.kind == StatementKind::Assign;
            for (const VariablePtr& target : statement.targets) {
                if (!copies) needed.insert(target.get());
            }
            for (const ExprPtr& arg : statement.args)
                visit(*arg, copies && is_double(arg->type) && !needed.contains(statement.target().get()));
        });
    }
    return needed;
}

class Rounder {
public:
    explicit Rounder(const Block& body) : needed_(needing_all_digits(body)) {}

    void run(Kernel& kernel) {
        for (VariablePtr& parameter : kernel.function.parameters) {
            if (!parameter->from_arguments && is_double(parameter->type)) needed_.insert(parameter.get());
            if (!is_narrowed(*parameter)) continue;
            kernel.parameters[parameter->parameter].element.scalar =
                parameter->type.is_vector() ? Scalar::Complex64 : Scalar::Float32;
            parameter = narrowed(parameter);
        }
        for_each_block(kernel.function.body, [&](Block& block) {
            for (Statement& statement : block) {
                for (ExprPtr& arg : statement.args) arg = with_early_rounding(arg);
                if (statement.kind != StatementKind::Assign || !is_narrowed(*statement.target())) continue;
                statement.target() = narrowed(statement.target());
                statement.value() = rounded(statement.value());
            }
        });
    }

private:
    bool is_narrowed(const Variable& variable) const {
        return is_double(variable.type) && !needed_.contains(&variable);
    }

    VariablePtr narrowed(const VariablePtr& variable) {
        VariablePtr& single = singles_[variable];
        return single ? single : single = in_single(*variable);
    }

    ExprPtr with_early_rounding(const ExprPtr& expr) {
        return transform(expr, [&](const ExprPtr& node) {
            return rounds_double(*node) ? rounded(node->operand()) : node;
        });
    }

    ExprPtr rounded(const ExprPtr& expr) {
        if (!is_double(expr->type)) return expr;
        const auto is_gone = [&](const Expr& node) { return node.variable && is_narrowed(*node.variable); };
        if (is_gone(*expr)) return read(narrowed(expr->variable));
        const Type type = expr->type.with(Scalar::Float32);
        if (!commutes_with_rounding(*expr)) return cast(type, expr);
        Exprs args = expr->args;
        for (ExprPtr& arg : args) arg = rounded(arg);
        return with_type(*expr, type, std::move(args));
    }

    VariableSet needed_;
    std::unordered_map<VariablePtr, VariablePtr> singles_;
};

}  // namespace

void round_doubles_early(Kernel& kernel) {
    Rounder(kernel.function.body).run(kernel);
}

void demote_doubles(Kernel& kernel) {
    std::unordered_map<VariablePtr, VariablePtr> singles;
    const auto single = [&](const VariablePtr& variable) {
        if (!is_double(variable->type)) return variable;
        return singles.try_emplace(variable, in_single(*variable)).first->second;
    };
    const std::function<ExprPtr(const ExprPtr&)> demoted = [&](const ExprPtr& expr) {
        if (expr->variable) return read(single(expr->variable));
        if (is_constant(expr))
            return is_double(expr->type) ? cast(expr->type.with(Scalar::Float32), expr) : expr;
        const Type type = is_double(expr->type) ? expr->type.with(Scalar::Float32) : expr->type;
        if (expr->op == Op::Reinterpret && is_double(expr->type) && expr->operand()->variable &&
            expr->operand()->variable->step >= 0) {
            const Type bits{.scalar = Scalar::UInt32};
            const StepIndex whole = expr->operand()->variable->step;
            const StepIndex step = kernel.formula.call("to_single", bits, whole, whole);
            return reinterpret(type, cast(bits, launch_value(kernel.formula, "scalar", step)));
        }
        Expr node = *expr;
        node.type = type;
        for (ExprPtr& arg : node.args) arg = demoted(arg);
        return make(std::move(node));
    };
    for_each_block(kernel.function.body, [&](Block& block) {
        for (Statement& statement : block) {
            for (ExprPtr& arg : statement.args) arg = demoted(arg);
            for (VariablePtr& target : statement.targets) target = single(target);
        }
    });
}

}  // namespace clary::passes
