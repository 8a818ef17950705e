// Recognises a search for the best of a loop's values, however it is written.
#pragma once

#include <optional>
#include <vector>

#include "transpiler/ir/walk.hpp"

namespace clary::analysis {

/// The value of each carried variable after some code. In it, a read of one gives its value before.
using Transfer = ir::Substitution;

/// Variables that keep what one trip gave them, as in `if v < best: best, at = v, j`.
struct Pick {
    ir::VariablePtr key;  ///< Null if the last trip to assign the payload wins.
    std::vector<ir::VariablePtr> payloads;
    /// For each payload that is only ever given one function of the counter, as `at` is: that function.
    ir::Substitution by_counter;
    ir::Op order = ir::Op::Minimum;  ///< Or Maximum.
    bool takes_ties = true;          ///< Whether the later of equal keys wins.
    /// Whether a nan makes the search start again, as in `max(v, best)`. If not, a key that is nan stays so.
    bool forgets_at_nan = false;
};

/// The variable depends on no other carried one, and the payloads on it and themselves. None unless all the
/// transfers pick by one rule.
std::optional<Pick> find_pick(const ir::VariablePtr& variable, const std::vector<ir::VariablePtr>& payloads,
                              const std::vector<Transfer>& transfers);

}  // namespace clary::analysis
