// The code by which a gather works out, for another point, what that point would have scattered.
#pragma once

#include <map>

#include "transpiler/analysis/scopes.hpp"
#include "transpiler/passes/gathers/taps.hpp"

namespace clary::passes {

/// A value that a gather cannot work out cheaply, or at all. The kernel that would have scattered leaves it
/// in a workspace, with a place for each point.
struct Handover {
    const ir::Statement* source = nullptr;  ///< What gives the value.
    ir::VariablePtr variable;               ///< Null for the amount of a site.
    ir::VariablePtr stand_in;               ///< For it, in the code.
};

/// The variable that each site adds to.
using Sums = std::map<const ir::Statement*, ir::VariablePtr>;

struct Contribution {
    /// For the point of the ids, and the trips of the tap's counters. It stores nothing.
    ir::Block code;
    std::vector<Handover> handovers;
};

class Contributions {
public:
    /// `body` scatters, and must outlive it.
    explicit Contributions(const ir::Block& body);

    /// The gather can read only the memory in `steady`. With `hands_over_amounts`, it does no more than add,
    /// or run the loop around a site. There is none if a value would have to be handed over from within a
    /// loop.
    std::optional<Contribution> of(const Statements& loops, const Sums& sums, const ir::VariableSet& steady,
                                   bool hands_over_amounts);

private:
    class Cutter;

    const ir::Block& body_;
    analysis::Scopes scopes_;
    std::map<std::pair<const ir::Statement*, const ir::Variable*>, Handover> handovers_;
};

/// The operations on floats.
std::size_t float_work(const ir::Block& code);

}  // namespace clary::passes
