#include "transpiler/analysis/trip_estimates.hpp"

#include "transpiler/analysis/indices.hpp"
#include "transpiler/analysis/loop_accesses.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::analysis {

using namespace ir;

TripEstimates::TripEstimates(const Kernel& kernel, const Block& body, Formula& formula)
    : kernel_(kernel), body_(body), formula_(formula), definitions_(body) {
    for_each_statement(body, [&](const Statement& loop) {
        if (loop.kind == StatementKind::For) loops_[loop.target().get()] = &loop;
    });
}

StepIndex TripEstimates::points() const {
    StepIndex points = formula_.constant(1);
    for (int axis = 0; axis < 3; ++axis)
        points = formula_.multiply(points, formula_.number(StepOp::GridSize, axis));
    return points;
}

std::optional<StepIndex> TripEstimates::step_of(const ExprPtr& integer, bool guesses) const {
    const ExprPtr expr = definitions_.expand(integer);
    if (!expr->type.is_scalar() || !expr->type.is_integer()) return std::nullopt;
    if (is_constant(expr))
        return holds(int64, expr->integer)
                   ? std::optional(formula_.constant(static_cast<std::int64_t>(expr->integer)))
                   : std::nullopt;
    if (expr->variable && expr->variable->step >= 0) return expr->variable->step;
    const StepIndex two = formula_.constant(2);
    if (expr->op == Op::GridSize || (expr->op == Op::GridId && guesses)) {
        const StepIndex size = formula_.number(StepOp::GridSize, static_cast<int>(expr->integer));
        return expr->op == Op::GridSize ? size : formula_.divide(size, two);
    }
    const auto apply = [&](StepOp op, const ExprPtr& left, const ExprPtr& right) -> std::optional<StepIndex> {
        const std::optional<StepIndex> a = step_of(left, guesses), b = a ? step_of(right, guesses) : a;
        return a && b ? std::optional(formula_.apply(op, *a, *b)) : std::nullopt;
    };
    if (const auto loop = loops_.find(expr->variable.get()); guesses && loop != loops_.end()) {
        const std::optional<StepIndex> sum = apply(StepOp::Add, loop->second->start(), loop->second->stop());
        return sum ? std::optional(formula_.divide(*sum, two)) : sum;
    }
    if (!guesses && !expr->no_overflow && expr->type != int64) return std::nullopt;
    switch (expr->op) {
        case Op::Cast: return step_of(expr->operand(), guesses);
        case Op::Negate: return apply(StepOp::Subtract, index_constant(0), expr->operand());
        case Op::Add: return apply(StepOp::Add, expr->left(), expr->right());
        case Op::Subtract: return apply(StepOp::Subtract, expr->left(), expr->right());
        case Op::Multiply: return apply(StepOp::Multiply, expr->left(), expr->right());
        case Op::Minimum: return apply(StepOp::Minimum, expr->left(), expr->right());
        case Op::Maximum: return apply(StepOp::Maximum, expr->left(), expr->right());
        case Op::Divide:
        case Op::FloorDivide:
            return guesses ? apply(StepOp::FloorDivide, expr->left(), expr->right()) : std::nullopt;
        case Op::Select:
            return guesses ? apply(StepOp::Maximum, expr->if_true(), expr->if_false()) : std::nullopt;
        default: return std::nullopt;
    }
}

std::optional<StepIndex> TripEstimates::trips_over(const Statement& loop, std::optional<StepIndex> span,
                                                   bool guesses) const {
    const std::optional<StepIndex> step = step_of(loop.step(), guesses);
    if (!span || !step || loop.direction == 0) return std::nullopt;
    const StepIndex sign = formula_.constant(loop.direction);
    return formula_.divide_up(formula_.maximum(formula_.multiply(*span, sign), formula_.constant(0)),
                              formula_.maximum(formula_.multiply(*step, sign), formula_.constant(1)));
}

std::optional<StepIndex> TripEstimates::exact_trips(const Statement& loop) const {
    if (loop.kind != StatementKind::For) return std::nullopt;
    const ExprPtr start = definitions_.expand(loop.start()), stop = definitions_.expand(loop.stop());
    // Both bounds may hold the same id, or the same number from data.
    Indices indices(Indices::Mode::Exact);
    const Polynomial first = indices.of(start);
    const ExprPtr span = indices.launch_expression(difference(indices.of(stop), first));
    return trips_over(loop, exactly(span ? span : subtract(stop, start)), false);
}

std::optional<StepIndex> TripEstimates::elements_walked(const Statement& loop) const {
    const Paces along(loop.body, read(loop.target()));
    std::optional<StepIndex> fewest;
    for_each_statement(loop.body, [&](const Statement& statement) {
        for_each_access(statement, [&](const Access& access, const Type& /*type*/, bool /*writes*/) {
            const Variable* array = array_of(access.pointer, definitions_);
            if (array == nullptr || array->parameter < 0 || along.of(access) != Pace::Near) return;
            const int last_axis = std::max(kernel_.parameters[array->parameter].rank, 1) - 1;
            StepIndex elements = formula_.number(StepOp::Extent, array->parameter, last_axis);
            const auto moves = [&](int axis) {
                return Paces(body_, grid_id(axis)).of(access) != Pace::Still;
            };
            if (last_axis == 0 && (moves(0) || moves(1) || moves(2)))
                elements = formula_.divide(elements, points());
            fewest = formula_.minimum(fewest.value_or(elements), elements);
        });
    });
    return fewest;
}

std::optional<StepIndex> TripEstimates::likely_trips(const Statement& loop) const {
    if (loop.kind != StatementKind::For) return std::nullopt;
    std::optional<StepIndex> trips = exact_trips(loop);
    if (!trips) trips = trips_over(loop, step_of(subtract(loop.stop(), loop.start()), true), true);
    return trips ? trips : elements_walked(loop);
}

}  // namespace clary::analysis
