// Forward mode.
#pragma once

#include "transpiler/ir/ir.hpp"
#include "transpiler/request.hpp"

namespace clary::passes {

/// Makes the kernel keep a tangent beside each active value, as well as do all that it did. It has no calls,
/// and has had find_owners.
void differentiate_forward(ir::Kernel& kernel, const transpiler::Derivative& wanted);

}  // namespace clary::passes
