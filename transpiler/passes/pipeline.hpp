// The passes, in order.
#pragma once

#include "transpiler/passes/variant.hpp"
#include "transpiler/request.hpp"

namespace clary::passes {

/// Tidies a function of the plain form, and keeps its structure.
void tidy(ir::Function& function, ir::Formula& formula);
/// Makes a kernel of the tuned form one function, simplifies it for every launch and validates it.
void flatten(ir::Kernel& kernel);

/// The variants of a flattened kernel, best first. The last takes any launch.
std::vector<Variant> make_variants(const ir::Kernel& kernel, const transpiler::KernelOptions& options,
                                   const manifest::Target& target);
std::vector<transpiler::Schedule> candidate_schedules(const ir::Kernel& kernel,
                                                      const manifest::Target& target);

}  // namespace clary::passes
