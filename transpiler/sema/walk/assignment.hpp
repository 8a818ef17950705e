// Assignment to names, elements, members and tuples of them.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

void assign_to(Frame& frame, const Node& target, const Value& value);
/// Evaluates `source` first. A new_<type> call declares the name that it is assigned to.
void assign_to(Frame& frame, const Node& target, const Node& source);

/// An Assign, AugAssign or AnnAssign node.
void assignment_statement(Frame& frame, const Node& node);

}  // namespace clary::sema
