// What a loop carries from one trip to the next, and whether its trips could be made in any order.
#pragma once

#include <string>
#include <variant>

#include "transpiler/analysis/picks.hpp"
#include "transpiler/analysis/scopes.hpp"

namespace clary::analysis {

/// A variable that trips only combine with values of their own, as in `total += x[j]`.
struct Fold {
    ir::VariablePtr variable;
    ir::Op combine;  ///< As for a Collective. Only a sum may be of floats.
    int reach = 0;   ///< For a count or a sum of bytes, the most by which a trip changes it. Else zero.
};

struct Reductions {
    std::vector<Fold> folds;
    std::vector<Pick> picks;

    bool is_empty() const { return folds.empty() && picks.empty(); }
};

/// The variables that a loop assigns and that also occur outside it. `scopes` are those of the whole body.
std::vector<ir::VariablePtr> carried_by(const ir::Statement& loop, const Scopes& scopes);

/// Accounts for all of them, or says why it cannot. No store, check or bound in the counted loop then depends
/// on an earlier trip's.
std::variant<Reductions, std::string> find_reductions(const ir::Statement& loop,
                                                      const std::vector<ir::VariablePtr>& carried);

}  // namespace clary::analysis
