// Prints the variants of a tuned kernel, and describes them for the runtime. The C signature and the
// argument slots come from one list.
#pragma once

#include "transpiler/emit/module.hpp"
#include "transpiler/passes/schedule/variant.hpp"

namespace clary::emit {

manifest::Kernel add_tuned_kernel(Module& module, const ir::Kernel& kernel,
                                  std::vector<passes::Variant> variants, manifest::Stencil stencil,
                                  bool rounds_as_written);

}  // namespace clary::emit
