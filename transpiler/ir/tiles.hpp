// What the code of a tile can say about that tile, until it is mapped to work-items.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::ir {

/// An axis that no grid has. A pass widens along it for lanes that are not just neighbouring points.
inline constexpr int lane_axis = 3;
ExprPtr lane_id();
/// Leaves the first lane, once the others have been made.
void drop_lane_id(Block& body);

/// Whether a bool variable holds for all the points of the tile, which therefore agree on the answer.
ExprPtr vote(const ExprPtr& condition);
bool is_vote(const Expr& expr);
void drop_votes(Block& body);

/// Hands the whole tile, which has had no effect so far, to the edge code. Nothing runs after it.
Statement abandon_tile();
bool abandons_tile(const Statement& statement);

/// The last tile of a row may overlap the one before. These are whether it does not, and the first id that
/// has not been computed yet.
ExprPtr is_new_tile();
ExprPtr first_new_id();

}  // namespace clary::ir
