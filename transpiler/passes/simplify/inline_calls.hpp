// Inlining.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Replaces each call with the callee's body, and each return with ifs and breaks, so that control leaves the
/// body only at its end. Calls must be statements, as in the tuned form.
void inline_calls(ir::Block& body);

}  // namespace clary::passes
