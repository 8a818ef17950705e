// The reverse of a kernel's body, with each point scattering the adjoints of its own loads.
#pragma once

#include "transpiler/passes/adjoints/context.hpp"

namespace clary::passes {

/// The reverse of a block is a sweep forwards, which computes the values that are needed, and then one
/// backwards. A branch or a loop is one step of each: its own reverse computes its values again, so nothing
/// is kept for long. The primal's memory ends as it began, wherever that matters.
ir::Block reverse_of_body(ReverseContext& context);

/// Makes these stores of the primal, and leaves the rest of its memory as it began.
ir::Block replay_of(ReverseContext& context, const Statements& stores);

}  // namespace clary::passes
