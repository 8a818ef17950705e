// The rules that only a whole kernel, with its helpers inlined, can break. Each throws a CompileError.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Memory and nesting are within the limits, and shared elements can be updated atomically.
void validate(const ir::Kernel& kernel);
/// The device has what the kernel needs.
void validate_for(const ir::Kernel& kernel, const manifest::Target& target);

}  // namespace clary::passes
