#include "transpiler/passes/ranges/precondition.hpp"

namespace clary::passes {

void Precondition::require_one(ir::Formula& formula, ir::StepIndex step) {
    require_nonnegative(formula.subtract(step, formula.constant(1)));
    require_nonnegative(formula.subtract(formula.constant(1), step));
}

ir::StepIndex Precondition::step(ir::Formula& formula) const {
    ir::StepIndex least = formula.constant(0);
    for (const ir::StepIndex need : needs_) least = formula.minimum(least, need);
    return formula.at_most(formula.constant(0), least);
}

Box whole_grid(ir::Formula& formula) {
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
        box.low[axis] = formula.constant(0);
        box.high[axis] = formula.subtract(formula.number(ir::StepOp::GridSize, axis), formula.constant(1));
    }
    return box;
}

}  // namespace clary::passes
