// Proves checks away, at the price of a precondition on the launch.
#pragma once

#include <span>

#include "transpiler/passes/ranges/ranges.hpp"

namespace clary::passes {

/// Takes each goal that is likely to hold at launch into the precondition. A goal that then fails costs
/// speed alone: the launch goes to a variant that checks.
class Prover : public GoalSolver {
public:
    /// At the edges of a grid checks cost little, and guards that the analysis cannot follow are common.
    enum class Region : bool { Whole, Edges };

    Prover(ir::Formula& formula, Precondition& precondition, Region region = Region::Whole)
        : formula(formula), precondition(precondition), region_(region) {}

    std::optional<bool> solve(analysis::Bounds& bounds, const ProofGoal& goal) override;

protected:
    ir::Formula& formula;
    Precondition& precondition;

private:
    /// Code that a launch never reaches needs nothing of it.
    void require_where_reached(analysis::Bounds& bounds, ir::StepIndex slack);

    Region region_;
};

/// Hides from the analysis the integer arguments that reach no index, bound or comparison, such as seeds.
/// They may take any value, which would only make preconditions fail.
void hide_opaque_arguments(ir::Block& body);
/// Takes each array to have the layout that is assumed of it, or else a contiguous last axis.
void assume_layouts(ir::Block& body, const ir::Kernel& kernel,
                    std::span<const manifest::Assumption> assumptions, ir::Formula& formula,
                    Precondition& precondition);
inline void assume_unit_strides(ir::Block& body, const ir::Kernel& kernel, ir::Formula& formula,
                                Precondition& precondition) {
    assume_layouts(body, kernel, {}, formula, precondition);
}

}  // namespace clary::passes
