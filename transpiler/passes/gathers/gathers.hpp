// Replacing scattered additions, which need atomics, with kernels in which each element gathers its own.
#pragma once

#include "transpiler/passes/adjoints/context.hpp"

namespace clary::passes {

/// `body` is the reverse of the context's kernel. A gather comes first if it can work everything out from
/// what that starts with, and otherwise last, from values that are left for it. Sets the plan's condition for
/// the gathers.
std::vector<Stage> with_gathers(ReverseContext& context, ir::Block body);

}  // namespace clary::passes
