// The match statement, as a chain of branches.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

void match_statement(Frame& frame, const Node& node);

}  // namespace clary::sema
