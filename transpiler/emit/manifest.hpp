// Prints the variants of a tuned kernel, and describes them for the runtime. The C signature and the
// argument slots come from one list.
#pragma once

#include "transpiler/emit/module.hpp"
#include "transpiler/passes/schedule/variant.hpp"

namespace clary::emit {

/// The parameters that a kernel's body uses: the user's in their order, then the hidden ones.
std::vector<ir::VariablePtr> received_by(const ir::Block& body);

manifest::Kernel add_tuned_kernel(Module& module, const ir::Kernel& kernel,
                                  std::vector<passes::Variant> variants, manifest::Stencil stencil,
                                  bool rounds_as_written);

}  // namespace clary::emit
