// Makes the code of one point right for a whole team of work-items, all of which run it.
#pragma once

#include "transpiler/passes/teams/shared_loop.hpp"

namespace clary::passes {

/// Outside the shared loops, leaves effects to the leader, and all that follows the last such loop. Adds a
/// barrier wherever one member may reach an element after another. No arguments may overlap. Gives the reason
/// why it cannot, if there is one.
std::string order_members(ir::Block& body, const SharedLoops& loops, const ir::ExprPtr& is_leader);

/// Runs the body where `is_active`, but has the whole group reach each barrier and collective equally often.
/// Gives the reason why it cannot, if there is one.
std::string keep_group_in_step(ir::Block& body, const ir::ExprPtr& is_active);

}  // namespace clary::passes
