// Putting expressions back together.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Replaces a temporary float by its value where it is assigned once and read once, further on in the same
/// block. The schedules judge code by its size, and people read it.
void inline_temporaries(ir::Block& body);

}  // namespace clary::passes
