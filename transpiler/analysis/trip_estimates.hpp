// How often loops are likely to run, as formulas over the numbers of a launch.
#pragma once

#include <optional>

#include "transpiler/analysis/expansions.hpp"

namespace clary::analysis {

class TripEstimates {
public:
    /// The kernel, its body and the formula must outlive it.
    TripEstimates(const ir::Kernel& kernel, const ir::Block& body, ir::Formula& formula);

    /// The value of an integer that is made of the numbers of a launch alone.
    std::optional<ir::StepIndex> exactly(const ir::ExprPtr& integer) const { return step_of(integer, false); }
    /// The trips of a counted loop, if they are the same each time.
    std::optional<ir::StepIndex> exact_trips(const ir::Statement& loop) const;
    /// Those of the middle point. Where data sets them, the loop is taken to walk all of a row, or this
    /// point's share of a flat array.
    std::optional<ir::StepIndex> likely_trips(const ir::Statement& loop) const;
    ir::StepIndex points() const;

private:
    std::optional<ir::StepIndex> step_of(const ir::ExprPtr& integer, bool guesses) const;
    std::optional<ir::StepIndex> trips_over(const ir::Statement& loop, std::optional<ir::StepIndex> span,
                                            bool guesses) const;
    std::optional<ir::StepIndex> elements_walked(const ir::Statement& loop) const;

    const ir::Kernel& kernel_;
    const ir::Block& body_;
    ir::Formula& formula_;
    Expansions definitions_;
    std::unordered_map<const ir::Variable*, const ir::Statement*> loops_;
};

}  // namespace clary::analysis
