#include "transpiler/passes/simplify/host_scalars.hpp"

#include <bit>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;
using MaybeStep = std::optional<StepIndex>;

std::string_view real_function(const Expr& operation) {
    switch (operation.op) {
        case Op::Negate: return "negate";
        case Op::Add: return "add";
        case Op::Subtract: return "subtract";
        case Op::Multiply: return "multiply";
        case Op::Divide: return "divide";
        case Op::FloorDivide: return "floor_divide";
        case Op::Modulo: return "modulo";
        case Op::Minimum: return "minimum";
        case Op::Maximum: return "maximum";
        case Op::Map: return operation.text;
        default: return {};
    }
}

/// Runs the body on steps in place of values. A double's step holds its bits.
class Hoister {
public:
    explicit Hoister(Formula& formula) : formula_(formula) {}

    void walk(Block& block) {
        for (Statement& statement : block) {
            if (statement.kind == StatementKind::While) forget(statement);
            MaybeStep first;
            for (std::size_t index = 0; index < statement.args.size(); ++index) {
                const Evaluated result = evaluate(statement.args[index]);
                statement.args[index] = on_device(result);
                if (index == 0) first = result.step;
            }
            for (const VariablePtr& target : statement.targets)
                steps_[target.get()] = statement.kind == StatementKind::Assign ? first : std::nullopt;
            if (statement.kind == StatementKind::If) walk_branches(statement, first);
            if (!is_loop(statement)) continue;
            forget(statement);
            walk(statement.body);
            forget(statement);
        }
    }

private:
    struct Evaluated {
        ExprPtr expr;
        MaybeStep step;
    };

    void forget(const Statement& loop) {
        for (const VariablePtr& variable : assigned_in(loop)) steps_[variable.get()] = std::nullopt;
    }

    void walk_branches(Statement& statement, MaybeStep condition) {
        const std::vector<VariablePtr> assigned = assigned_in(statement);
        std::vector<MaybeStep> other;
        other.reserve(assigned.size());
        for (const VariablePtr& variable : assigned) other.push_back(steps_[variable.get()]);
        walk(statement.body);
        for (std::size_t index = 0; index < assigned.size(); ++index)
            std::swap(other[index], steps_[assigned[index].get()]);
        walk(statement.otherwise);
        for (std::size_t index = 0; index < assigned.size(); ++index) {
            MaybeStep& step = steps_[assigned[index].get()];
            if (step == other[index]) continue;
            step = condition && step && other[index] ? MaybeStep(choice(*condition, *other[index], *step))
                                                     : std::nullopt;
        }
    }

    StepIndex opposite(StepIndex truth) { return formula_.subtract(formula_.constant(1), truth); }

    StepIndex choice(StepIndex condition, StepIndex if_true, StepIndex if_false) {
        const StepIndex first = formula_.call("keep_if", int64, condition, if_true);
        return formula_.call("bit_or", int64, first,
                             formula_.call("keep_if", int64, opposite(condition), if_false));
    }

    StepIndex comparison(Op op, bool of_reals, StepIndex a, StepIndex b) {
        if (op == Op::Greater || op == Op::GreaterEqual)
            return comparison(op == Op::Greater ? Op::Less : Op::LessEqual, of_reals, b, a);
        if (op == Op::NotEqual) return opposite(comparison(Op::Equal, of_reals, a, b));
        if (of_reals)
            return formula_.call(op == Op::Less    ? "less"
                                 : op == Op::Equal ? "equal"
                                                   : "less_equal",
                                 boolean, a, b);
        return op == Op::Less    ? opposite(formula_.at_most(b, a))
               : op == Op::Equal ? formula_.equal(a, b)
                                 : formula_.at_most(a, b);
    }

    MaybeStep conversion(const Type& from, const Type& to, StepIndex value) {
        if (to == float64)
            return from == float32 ? std::nullopt : MaybeStep(formula_.call("to_real", to, value, value));
        if (from != float64) return to == int64 && !from.is_float() ? MaybeStep(value) : std::nullopt;
        if (to == float32) return formula_.call("to_single", {.scalar = Scalar::UInt32}, value, value);
        return to == int64 ? MaybeStep(formula_.call("to_integer", to, value, value)) : std::nullopt;
    }

    MaybeStep integer_operation(Op op, StepIndex a, StepIndex b) {
        switch (op) {
            case Op::Not: return opposite(a);
            case Op::Negate: return formula_.subtract(formula_.constant(0), a);
            case Op::Add: return formula_.add(a, b);
            case Op::Subtract: return formula_.subtract(a, b);
            case Op::Multiply: return formula_.multiply(a, b);
            case Op::FloorDivide: return formula_.divide(a, b);
            case Op::Modulo: return formula_.subtract(a, formula_.multiply(formula_.divide(a, b), b));
            case Op::And:
            case Op::Minimum: return formula_.minimum(a, b);
            case Op::Or:
            case Op::Maximum: return formula_.maximum(a, b);
            default: return std::nullopt;
        }
    }

    MaybeStep leaf(const Expr& expr) {
        const Variable* variable =
            expr.op == Op::Swizzle ? expr.operand()->variable.get() : expr.variable.get();
        if (variable != nullptr && variable->parameter >= 0) {
            if (!variable->from_arguments) return std::nullopt;
            if (!expr.type.is_float()) return variable->step;
            if (expr.type != float64) return std::nullopt;
            return formula_.number(StepOp::RealArgument, variable->parameter, expr.text == "1" ? 1 : 0);
        }
        if (expr.op == Op::Variable) return steps_[variable];
        if (expr.op != Op::Constant) return std::nullopt;
        if (expr.type == float64) return formula_.constant(std::bit_cast<std::int64_t>(expr.real));
        if (expr.type != int64 && expr.type != boolean) return std::nullopt;
        return formula_.constant(static_cast<std::int64_t>(expr.integer));
    }

    MaybeStep operation(const Expr& expr, const std::vector<Evaluated>& operands) {
        const Type& from = operands[0].expr->type;
        const StepIndex a = *operands.front().step, b = *operands.back().step;
        if (expr.op == Op::Select) return choice(a, *operands[1].step, b);
        if (expr.op == Op::Cast) return conversion(from, expr.type, a);
        if (from == float32) return std::nullopt;
        if (is_comparison(expr.op)) return comparison(expr.op, from == float64, a, b);
        if (from != float64) return integer_operation(expr.op, a, b);
        const std::string_view name = real_function(expr);
        if (manifest::find_host_function(name) == nullptr) return std::nullopt;
        return formula_.call(name, float64, a, b);
    }

    Evaluated evaluate(const ExprPtr& expr) {
        if (const MaybeStep step = expr->type.is_scalar() ? leaf(*expr) : std::nullopt) return {expr, step};
        std::vector<Evaluated> operands;
        bool is_known = expr->type.is_scalar() && !expr->args.empty();
        for (const ExprPtr& arg : expr->args)
            is_known = operands.emplace_back(evaluate(arg)).step && is_known;
        const MaybeStep step = is_known ? operation(*expr, operands) : std::nullopt;
        const bool takes_double = is_known && operands.front().expr->type == float64;
        if (step && expr->type == float64) return {expr, step};
        if (step && takes_double) return {received(expr->type, *step), step};
        Exprs args;
        for (const Evaluated& operand : operands) args.push_back(on_device(operand));
        return {with_args(expr, std::move(args)), step};
    }

    /// A double is received only where the device really needs it.
    ExprPtr on_device(const Evaluated& value) {
        const bool is_received = value.step && value.expr->type == float64 && !is_constant(value.expr);
        return is_received ? received(float64, *value.step) : value.expr;
    }

    ExprPtr received(const Type& type, StepIndex step) {
        ExprPtr& bits = received_[step];
        if (!bits) bits = launch_value(formula_, "scalar", step);
        if (type == boolean) return binary(Op::NotEqual, bits, index_constant(0));
        if (!type.is_float()) return bits;
        return reinterpret(type, type == float32 ? cast(int32.with(Scalar::UInt32), bits) : bits);
    }

    Formula& formula_;
    std::unordered_map<const Variable*, MaybeStep> steps_;
    std::unordered_map<StepIndex, ExprPtr> received_;
};

}  // namespace

void compute_scalars_on_host(Kernel& kernel) {
    Hoister(kernel.formula).walk(kernel.function.body);
}

}  // namespace clary::passes
