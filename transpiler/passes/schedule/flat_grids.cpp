#include "transpiler/passes/schedule/flat_grids.hpp"

#include <utility>
#include "transpiler/analysis/expansions.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"

namespace clary::passes {
namespace {

namespace folding {

using namespace ir;

bool is_quotient(const Expr& expr) {
    return expr.type == int64 && (expr.op == Op::Divide || expr.op == Op::FloorDivide);
}

bool is_remainder(const Expr& expr) {
    return expr.type == int64 && (expr.op == Op::Remainder || expr.op == Op::Modulo);
}

std::optional<StepIndex> step_of(const ExprPtr& number, Formula& formula) {
    if (!number->type.is_signed()) return std::nullopt;
    if (is_constant(number)) return formula.constant(static_cast<std::int64_t>(number->integer));
    if (number->variable && number->variable->step >= 0) return number->variable->step;
    if (number->op == Op::Cast && number->type == int64) return step_of(number->operand(), formula);
    if (number->type != int64 || number->op < Op::Add || number->op > Op::Multiply) return std::nullopt;
    const std::optional<StepIndex> a = step_of(number->left(), formula),
                                   b = step_of(number->right(), formula);
    if (!a || !b) return std::nullopt;
    return formula.apply(number->op == Op::Add        ? StepOp::Add
                         : number->op == Op::Subtract ? StepOp::Subtract
                                                      : StepOp::Multiply,
                         *a, *b);
}

class Folder {
public:
    explicit Folder(const Kernel& kernel) : kernel_(kernel), expansions_(kernel.function.body) {}

    /// The divisor of a remainder, or else of a quotient. Of `n` and `n * m`, it is the shorter.
    ExprPtr find_row(Formula& formula) const {
        ExprPtr row;
        std::pair<bool, int> best;
        for_each_expr(kernel_.function.body, [&](const ExprPtr& expr) {
            if (!divides_id(*expr)) return;
            const ExprPtr divisor = expansions_.expand(expr->right());
            const std::optional<StepIndex> step = step_of(divisor, formula);
            const std::pair rank(is_quotient(*expr), divisor->size);
            if (!step || formula.facts(*step).high < limits::shortest_folded_row || (row && rank >= best))
                return;
            row = divisor;
            best = rank;
        });
        return row;
    }

    Block fold(const ExprPtr& row, const ExprPtr& size, Formula& formula) {
        const ExprPtr x = grid_id(0), y = grid_id(1),
                      id = binary(Op::Add, binary(Op::Multiply, y, row, true), x, true);
        const Rewrite folded = [&](const ExprPtr& expr) -> ExprPtr {
            if (expr->op == Op::GridId || expr->op == Op::GridSize) return expr->op == Op::GridId ? id : size;
            if (divides_id(*expr)) {
                const ExprPtr divisor = expansions_.expand(expr->right());
                if (same(divisor, row)) return is_quotient(*expr) ? y : x;
                if (const ExprPtr rows = is_quotient(*expr) ? other_factor(divisor, row, formula) : nullptr)
                    return binary(Op::FloorDivide, y, rows);
            }
            Exprs args = expr->args;
            for (ExprPtr& arg : args) arg = folded(arg);
            return with_args(expr, std::move(args));
        };
        Block body = kernel_.function.body;
        for_each_block(body, [&](Block& block) {
            for (Statement& statement : block) {
                for (ExprPtr& arg : statement.args) arg = folded(arg);
                if (!statement.update || !statement.update->provided) continue;
                Update update = *statement.update;
                update.provided = folded(update.provided);
                statement.update = std::make_shared<const Update>(std::move(update));
            }
        });
        remove_dead_code(body);
        return body;
    }

    /// Of the planes of a grid that stands for three axes. They must be positive.
    std::vector<StepIndex> products;

private:
    ExprPtr other_factor(const ExprPtr& product, const ExprPtr& row, Formula& formula) {
        const std::optional<StepIndex> step = step_of(product, formula);
        if (!step || product->op != Op::Multiply ||
            (!same(product->left(), row) && !same(product->right(), row)))
            return nullptr;
        products.push_back(*step);
        return same(product->left(), row) ? product->right() : product->left();
    }

    bool divides_id(const Expr& expr) const {
        return (is_quotient(expr) || is_remainder(expr)) && same(expansions_.expand(expr.left()), grid_id(0));
    }

    const Kernel& kernel_;
    analysis::Expansions expansions_;
};

}  // namespace folding

}  // namespace

std::optional<FoldedKernel> fold_grid(const ir::Kernel& kernel) {
    using namespace ir;
    const auto has_more_axes = [](const Expr& expr) {
        return (expr.op == Op::GridId || expr.op == Op::GridSize) && expr.integer > 0;
    };
    if (kernel.takes_any_rank || any_expr(kernel.function.body, has_more_axes)) return std::nullopt;
    folding::Folder folder(kernel);
    Formula formula = kernel.formula;
    const ExprPtr row = folder.find_row(formula);
    if (!row) return std::nullopt;

    const StepIndex length = folding::step_of(row, formula).value_or(0),
                    size = formula.number(StepOp::GridSize, 0);
    StepIndex holds =
        formula.minimum(formula.at_most(formula.constant(limits::shortest_folded_row), length),
                        formula.at_most(size, formula.multiply(formula.divide(size, length), length)));
    for (const int axis : {1, 2})
        holds = formula.minimum(holds,
                                formula.at_most(formula.number(StepOp::GridSize, axis), formula.constant(1)));
    FoldedKernel folded{kernel, holds};
    folded.kernel.function.body = folder.fold(row, launch_value(formula, "size", size), formula);
    for (const StepIndex product : folder.products)
        folded.precondition =
            formula.minimum(folded.precondition, formula.at_most(formula.constant(1), product));
    formula.fold_grid(length);
    folded.kernel.formula = std::move(formula);
    return folded;
}

void unfold(Variant& variant, const FoldedKernel& folded) {
    using namespace ir;
    variant.precondition = variant.formula.minimum(variant.precondition, folded.precondition);
    variant.label = "folded_" + variant.label;
    variant.schedule = "the grid as rows, along a new axis 1; " + variant.schedule;
    variant.window = {};
    const ExprPtr row = launch_value(variant.formula, "row", variant.formula.number(StepOp::GridSize, 0));
    for_each_block(variant.body, [&](Block& block) {
        for (Statement& check : block) {
            if (check.kind != StatementKind::Check) continue;
            ExprPtr &x = check.args[3], &y = check.args[4];
            x = add(multiply(std::exchange(y, index_constant(0)), row), x);
        }
    });
}

}  // namespace clary::passes
