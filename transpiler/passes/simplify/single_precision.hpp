// Keeps Python's doubles off a device that computes in single precision.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Makes a double variable or parameter a float if it is only ever copied, and then rounded to one. No result
/// changes. The body has no calls.
void round_doubles_early(ir::Kernel& kernel);

/// Computes all that is left of the doubles in single precision, for a device that has nothing else.
void demote_doubles(ir::Kernel& kernel);

}  // namespace clary::passes
