// A kernel with a point for each element of some shadows, which adds up what the primal's points owe it.
#pragma once

#include "transpiler/passes/gathers/contributions.hpp"

namespace clary::passes {

class GatherKernel {
public:
    GatherKernel(ir::Formula& formula, std::vector<const GatheredArray*> arrays);

    /// Works out each tap's contribution, as Contributions::of does. Says whether all have one.
    bool find_contributions(Contributions& contributions, const ir::VariableSet& steady,
                            bool hands_over_amounts);
    std::vector<Handover> handovers() const;
    std::size_t work() const;

    /// `handed_over` has the load for each stand-in.
    ir::Block body(const ir::Substitution& handed_over) const;
    std::array<ir::StepIndex, 3> grid() const;

private:
    struct Sum {
        const GatheredArray* array = nullptr;
        Site first;
        ir::VariablePtr variable;
    };
    /// The taps of all the arrays that come from the same points.
    struct Source {
        const Tap* tap = nullptr;
        const ElementGrid* grid = nullptr;
        Sums sums;
        Contribution contribution;
    };

    const ir::VariablePtr& sum_for(const GatheredArray& array, const Site& site);
    ir::ExprPtr number(ir::StepIndex step) const;
    ir::ExprPtr is_usual() const;
    void keep_usual_flat(const Source& source, std::vector<StepInterval>& usual) const;
    void solve_digits(const Source& source, std::size_t solved, const ir::ExprPtr& carried,
                      Preimages::Search search, const Solution& solution, ir::Block& out,
                      const Continuation& next) const;
    void add_source(const Source& source, Preimages::Search search, const ir::Substitution& handed_over,
                    ir::Block& out) const;
    void add_updates(bool is_usual, ir::Block& out) const;

    ir::Formula& formula_;
    std::vector<const GatheredArray*> arrays_;
    std::vector<Sum> sums_;
    std::vector<Source> sources_;
};

/// Whether one kernel should serve both, since they have a grid and some points in common.
bool can_share_kernel(const GatheredArray& first, const GatheredArray& second);

}  // namespace clary::passes
