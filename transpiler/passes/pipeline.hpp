// The passes that every kernel goes through, in order. Those that depend on the device are in schedule.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Tidies a function of the plain form, and keeps its structure.
void tidy(ir::Function& function, ir::Formula& formula);
/// Makes a kernel of the tuned form one function, simplifies it for every launch and validates it.
void flatten(ir::Kernel& kernel);

}  // namespace clary::passes
