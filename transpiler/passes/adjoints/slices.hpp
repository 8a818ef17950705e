// The part of a statement that has to run again, for some of its results.
#pragma once

#include <unordered_set>

#include "transpiler/passes/adjoints/hazards.hpp"

namespace clary::passes {

struct Slice {
    std::unordered_set<const ir::Statement*> kept;
    ir::VariableSet variables;  ///< Whose values are needed.
    Statements readers;         ///< The statements whose loads are.

    bool keeps(const ir::Statement& statement) const { return kept.contains(&statement); }
};

/// Whether a loop's own exit is part of its slice. It is not where the trips have been counted.
enum class Exit : bool { Tested, Counted };

/// Adds all within `outer` that the slice depends on, with the branches and loops around it, and with what
/// that needs in turn. The readers that it starts with come after `outer`.
void complete(Slice& slice, const ir::Statement& outer, const Hazards& hazards, Exit exit = Exit::Tested);

/// The variables that a trip may read before it assigns them, among those that the loop assigns.
std::vector<ir::VariablePtr> passed_between_trips(const ir::Statement& loop);

}  // namespace clary::passes
