#include "transpiler/analysis/rows.hpp"

#include <algorithm>
#include <utility>

#include "transpiler/ir/walk.hpp"

namespace clary::analysis {
namespace {

using namespace ir;
using MaybeStep = std::optional<StepIndex>;

/// The integers that are the same for a whole launch.
class LaunchIntegers {
public:
    explicit LaunchIntegers(Kernel& kernel) : formula(kernel.formula) {
        for_each_statement(kernel.function.body, [&](const Statement& statement) {
            for (const VariablePtr& target : statement.targets) {
                const auto [known, is_first] = definitions_.try_emplace(target.get());
                const bool defines = is_first && statement.kind == StatementKind::Assign && target->step < 0;
                known->second = defines ? statement.value() : nullptr;
            }
        });
    }

    /// Null unless it is assigned in just one place.
    ExprPtr definition_of(const Variable& variable) const {
        const auto found = definitions_.find(&variable);
        return found != definitions_.end() ? found->second : nullptr;
    }

    MaybeStep of(const ExprPtr& expr) {
        if (!expr->type.is_scalar() || !expr->type.is_integer() || expr->type == uint64) return std::nullopt;
        if (expr->op == Op::Constant) return formula.constant(static_cast<std::int64_t>(expr->integer));
        if (expr->op == Op::Variable) return of_variable(*expr->variable);
        if (expr->op == Op::Cast && expr->type == int64) return of(expr->operand());
        if (expr->args.size() != 2 || (expr->type != int64 && !expr->no_overflow)) return std::nullopt;
        const MaybeStep a = of(expr->left()), b = a ? of(expr->right()) : std::nullopt;
        return a && b ? apply(expr->op, *a, *b) : std::nullopt;
    }

    Formula& formula;

private:
    MaybeStep of_variable(const Variable& variable) {
        if (!definitions_.contains(&variable))
            return variable.step >= 0 ? MaybeStep(variable.step) : std::nullopt;
        if (const auto [known, is_new] = steps_.try_emplace(&variable); !is_new) return known->second;
        const ExprPtr definition = definition_of(variable);
        const MaybeStep step = definition ? of(definition) : std::nullopt;
        return steps_[&variable] = step;
    }

    MaybeStep apply(Op op, StepIndex a, StepIndex b) {
        switch (op) {
            case Op::Add: return formula.add(a, b);
            case Op::Subtract: return formula.subtract(a, b);
            case Op::Multiply: return formula.multiply(a, b);
            case Op::FloorDivide: return formula.divide(a, b);
            case Op::Modulo: return formula.subtract(a, formula.multiply(formula.divide(a, b), b));
            case Op::Minimum: return formula.minimum(a, b);
            case Op::Maximum: return formula.maximum(a, b);
            case Op::Wrap:
                return formula.add(a, formula.multiply(b, formula.at_most(a, formula.constant(-1))));
            default: return std::nullopt;
        }
    }

    std::unordered_map<const Variable*, ExprPtr> definitions_;
    std::unordered_map<const Variable*, MaybeStep> steps_;
};

/// The row of an index is the factor of the array's first stride in it.
class RowFinder {
public:
    RowFinder(const Block& body, LaunchIntegers& integers, const Variable& array, const Variable& stride)
        : body_(body), integers_(integers), array_(array), stride_(stride), strided_{&stride} {
        for (std::size_t before = 0; std::exchange(before, strided_.size()) != strided_.size();) {
            for_each_statement(body, [&](const Statement& statement) {
                if (!std::ranges::any_of(statement.args, [&](const ExprPtr& arg) { return is_strided(arg); }))
                    return;
                for (const VariablePtr& target : statement.targets) strided_.insert(target.get());
            });
        }
    }

    TouchedRows find() {
        std::vector<ExprPtr> reads, writes;
        std::size_t mentions = 0;
        bool is_reshaped = false;
        for_each_expr(body_, [&](const ExprPtr& expr) {
            mentions += is_array(expr) ? 1 : 0;
            if (expr->op == Op::Load && is_array(expr->pointer())) reads.push_back(expr->index());
            // Such a view first tests that the rows follow each other, and then runs on from one to the next.
            is_reshaped = is_reshaped || (expr->op == Op::Equal && is_strided(expr));
        });
        std::size_t atomics = 0;
        for_each_statement(body_, [&](const Statement& statement) {
            if (!statement.writes_memory() || !is_array(statement.pointer())) return;
            writes.push_back(statement.index());
            if (statement.kind != StatementKind::Atomic) return;
            reads.push_back(statement.index());
            ++atomics;
        });
        if (is_reshaped || mentions + atomics != reads.size() + writes.size()) return {};
        return {array_.parameter, range_of(reads), range_of(writes)};
    }

private:
    bool is_array(const ExprPtr& expr) const { return expr->variable.get() == &array_; }

    /// What is loaded from a row does not count.
    bool is_strided(const ExprPtr& expr) const {
        if (expr->op == Op::Variable) return strided_.contains(expr->variable.get());
        return expr->op != Op::Load &&
               std::ranges::any_of(expr->args, [&](const ExprPtr& arg) { return is_strided(arg); });
    }

    MaybeStep row_of(const ExprPtr& index) {
        Formula& formula = integers_.formula;
        if (!is_strided(index)) return formula.constant(0);
        if (index->op == Op::Variable) {
            if (index->variable.get() == &stride_) return formula.constant(1);
            const ExprPtr definition = integers_.definition_of(*index->variable);
            return definition ? row_of(definition) : std::nullopt;
        }
        if (index->op != Op::Add && index->op != Op::Multiply) return std::nullopt;
        const bool is_sum = index->op == Op::Add, is_left = is_strided(index->left());
        const ExprPtr& other = is_left ? index->right() : index->left();
        const MaybeStep a = row_of(is_left ? index->left() : index->right());
        const MaybeStep b = is_sum ? row_of(other) : integers_.of(other);
        if (!a || !b) return std::nullopt;
        return is_sum ? formula.add(*a, *b) : formula.multiply(*a, *b);
    }

    std::optional<RowRange> range_of(const std::vector<ExprPtr>& indices) {
        std::optional<RowRange> range;
        for (const ExprPtr& index : indices) {
            const MaybeStep row = row_of(index);
            if (!row) return std::nullopt;
            const RowRange before = range.value_or(RowRange{*row, *row});
            range = {integers_.formula.minimum(before.first, *row),
                     integers_.formula.maximum(before.last, *row)};
        }
        return range;
    }

    const Block& body_;
    LaunchIntegers& integers_;
    const Variable& array_;
    const Variable& stride_;
    VariableSet strided_;  ///< The variables whose values may hold a multiple of the stride.
};

}  // namespace

std::vector<TouchedRows> find_touched_rows(Kernel& kernel) {
    LaunchIntegers integers(kernel);
    std::vector<TouchedRows> found;
    const std::vector<VariablePtr>& parameters = kernel.function.parameters;
    for (const VariablePtr& array : parameters) {
        if (!array->type.is_pointer() || array->parameter < 0) continue;
        const auto stride = std::ranges::find_if(parameters, [&](const VariablePtr& number) {
            return number->step >= 0 &&
                   kernel.formula[number->step] == Step{StepOp::Stride, array->parameter, 0};
        });
        if (stride == parameters.end()) continue;
        const TouchedRows rows = RowFinder(kernel.function.body, integers, *array, **stride).find();
        if (rows.read || rows.written) found.push_back(rows);
    }
    return found;
}

std::vector<Step> extract_steps(std::vector<TouchedRows>& rows, const Formula& formula) {
    std::vector<StepIndex*> roots;
    for (TouchedRows& each : rows) {
        for (std::optional<RowRange>* range : {&each.read, &each.written}) {
            if (*range) roots.insert(roots.end(), {&(*range)->first, &(*range)->last});
        }
    }
    return formula.extract(roots);
}

}  // namespace clary::analysis
