// The launches and the grid points for which a piece of code is valid.
#pragma once

#include <array>
#include <set>

#include "transpiler/ir/formula.hpp"

namespace clary::passes {

/// What a variant needs of a launch.
class Precondition {
public:
    /// Requires that the step is not negative.
    void require_nonnegative(ir::StepIndex step) { needs_.insert(step); }
    void require_one(ir::Formula& formula, ir::StepIndex step);
    bool is_empty() const { return needs_.empty(); }
    /// Each launch with new numbers has to evaluate it, so it cannot grow without end.
    bool is_full() const { return needs_.size() >= most_needs; }
    /// The step that is 1 where all of it holds.
    ir::StepIndex step(ir::Formula& formula) const;

private:
    static constexpr std::size_t most_needs = 256;

    std::set<ir::StepIndex> needs_;
};

/// Grid points from `low` to `high` along each axis, both included.
struct Box {
    std::array<ir::StepIndex, 3> low{};
    std::array<ir::StepIndex, 3> high{};
};
Box whole_grid(ir::Formula& formula);

}  // namespace clary::passes
