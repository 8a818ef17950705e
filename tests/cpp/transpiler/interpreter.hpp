// Runs integer IR on concrete values, and notices any claim of the range analysis that is false.
#pragma once

#include <algorithm>
#include <array>
#include <map>

#include "transpiler/ir/fold.hpp"

namespace clary::tests {

using ir::Integer;

struct Launch {
    std::array<std::int64_t, 3> grid{};
    std::array<std::int64_t, 2> arguments{};
    std::int64_t extent = 0;
    bool flag = false;  ///< The third argument.
    std::array<std::int64_t, 8> data{};

    std::int64_t group(std::size_t axis) const { return grid.at(axis) % 2 == 0 ? 2 : 1; }

    /// The value of every step.
    std::vector<std::int64_t> evaluate(const ir::Formula& formula) const {
        std::vector<std::int64_t> values;
        for (ir::StepIndex index = 0; index < static_cast<ir::StepIndex>(formula.size()); ++index) {
            const auto [op, a, b, function] = formula[index];
            values.push_back(manifest::is_operation(op)    ? manifest::apply(op, values[a], values[b])
                             : op == ir::StepOp::Constant  ? a
                             : op == ir::StepOp::GridSize  ? grid.at(a)
                             : op == ir::StepOp::Argument  ? (a == 2 ? flag : arguments.at(a))
                             : op == ir::StepOp::GroupSize ? group(a)
                             : op == ir::StepOp::Extent    ? extent
                                                           : 1);
        }
        return values;
    }
};

class Interpreter {
public:
    Interpreter(const Launch& launch, const std::vector<std::int64_t>& steps,
                const std::array<std::int64_t, 3>& point)
        : launch_(launch), steps_(steps), point_(point) {}

    /// What the block prints, and -1 for each check that fails.
    std::vector<Integer> trace;
    bool broke_a_promise = false;

    /// Gives the jump that ended the block, if any.
    std::optional<ir::StatementKind> run(const ir::Block& block) {
        for (const ir::Statement& statement : block) {
            const Integer first = statement.args.empty() ? 0 : value(statement.args[0]);
            switch (statement.kind) {
                case ir::StatementKind::Assign: variables_[statement.target().get()] = first; break;
                case ir::StatementKind::Print: trace.push_back(first); break;
                case ir::StatementKind::Check:
                    if (first == 0) trace.push_back(-1);
                    break;
                case ir::StatementKind::If:
                    if (const auto jump = run(first != 0 ? statement.body : statement.otherwise)) return jump;
                    break;
                case ir::StatementKind::For:
                case ir::StatementKind::While:
                    if (!loop(statement, first)) return ir::StatementKind::Return;
                    break;
                default: return statement.kind;
            }
        }
        return std::nullopt;
    }

private:
    /// Says whether the loop ended. One that goes on too long stops the whole run.
    bool loop(const ir::Statement& statement, Integer counter) {
        constexpr int most_passes = 12;
        const bool counts = statement.kind == ir::StatementKind::For;
        const Integer stop = counts ? value(statement.args[1]) : 0,
                      step = counts ? value(statement.args[2]) : 0;
        for (int pass = 0; pass < most_passes; ++pass, counter += step) {
            if (counts) variables_[statement.target().get()] = counter;
            const bool goes_on = !counts    ? value(statement.args[0]) != 0
                                 : step > 0 ? counter < stop
                                            : step < 0 && counter > stop;
            const bool keeps_direction = statement.direction == 0 || statement.direction * step > 0;
            promise(!counts || (keeps_direction && (!statement.step_fits || holds(ir::int64, counter))));
            const std::optional<ir::StatementKind> jump =
                goes_on ? run(statement.body) : ir::StatementKind::Break;
            if (jump == ir::StatementKind::Break || jump == ir::StatementKind::Return)
                return jump == ir::StatementKind::Break;
        }
        return false;
    }

    void promise(bool holds) { broke_a_promise = broke_a_promise || !holds; }

    /// A float stands for the integer that it was made from.
    Integer fitted(const ir::Expr& expr, Integer result) {
        if (expr.type.is_float()) return result;
        promise(!expr.no_overflow || holds(expr.type, result));
        return wrapped(expr.type, result);
    }

    Integer answer(const ir::Expr& query) const {
        const auto axis = static_cast<std::size_t>(query.integer);
        const std::int64_t group = launch_.group(axis);
        return query.query == ir::Query::LocalId     ? point_.at(axis) % group
               : query.query == ir::Query::GroupId   ? point_.at(axis) / group
               : query.query == ir::Query::LocalSize ? group
                                                     : launch_.grid.at(axis) / group;
    }

    Integer shifted(const ir::Expr& shift, Integer value, Integer count) {
        const bool in_range = count >= 0 && count < shift.type.bits();
        promise(in_range || !shift.count_in_range);
        if (shift.op == ir::Op::ShiftRight) return value >> (in_range ? static_cast<int>(count) : 127);
        return in_range ? wrapped(shift.type, static_cast<std::uint64_t>(value) << static_cast<int>(count))
                        : 0;
    }

    Integer value(const ir::ExprPtr& expr) {
        const auto arg = [&](int index) { return value(expr->args[index]); };
        switch (expr->op) {
            case ir::Op::Constant:
                return expr->type.is_float() ? static_cast<Integer>(expr->real) : expr->integer;
            case ir::Op::Query: return answer(*expr);
            case ir::Op::Absolute: return std::max(arg(0), -arg(0));
            case ir::Op::BitNot: return wrapped(expr->type, ~arg(0));
            case ir::Op::Variable:
                return expr->variable->step >= 0 ? steps_[expr->variable->step]
                                                 : variables_.at(expr->variable.get());
            case ir::Op::GridId: return point_.at(static_cast<std::size_t>(expr->integer));
            case ir::Op::GridSize: return launch_.grid.at(static_cast<std::size_t>(expr->integer));
            case ir::Op::Load:
                return wrapped(expr->type, launch_.data.at(static_cast<std::size_t>(arg(1) & 7)));
            case ir::Op::Cast: return fitted(*expr, arg(0));
            case ir::Op::Negate: return fitted(*expr, -arg(0));
            case ir::Op::Not: return 1 - arg(0);
            case ir::Op::And: return arg(0) != 0 ? arg(1) : 0;
            case ir::Op::Or: return arg(0) != 0 ? 1 : arg(1);
            case ir::Op::Select: return arg(arg(0) != 0 ? 1 : 2);
            default: break;
        }
        const Integer a = arg(0), b = arg(1);
        if (expr->op == ir::Op::ShiftLeft || expr->op == ir::Op::ShiftRight) return shifted(*expr, a, b);
        if (expr->op == ir::Op::Divide || expr->op == ir::Op::Remainder) promise(b > 0);
        if (expr->op != ir::Op::Multiply)
            return fitted(*expr, ir::integer_result(expr->op, a, b).value_or(0));
        const std::optional<Integer> exact = ir::integer_result(expr->op, a, b);
        promise(exact || !expr->no_overflow);
        return fitted(*expr, exact.value_or(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)));
    }

    const Launch& launch_;
    const std::vector<std::int64_t>& steps_;
    std::array<std::int64_t, 3> point_;
    std::map<const ir::Variable*, Integer> variables_;
};

}  // namespace clary::tests
