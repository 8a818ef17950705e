// Makes the variants of a kernel.
#pragma once

#include "transpiler/passes/inspector.hpp"
#include "transpiler/passes/schedule/variant.hpp"
#include "transpiler/request.hpp"

namespace clary::passes {

/// The variants of a flattened kernel, best first. The last takes any launch.
std::vector<Variant> make_variants(const ir::Kernel& kernel, const transpiler::KernelOptions& options,
                                   const manifest::Target& target, const Inspector& inspector);
/// The default schedule, and then others that are worth timing.
std::vector<transpiler::Schedule> candidate_schedules(const ir::Kernel& kernel,
                                                      const manifest::Target& target,
                                                      const Inspector& inspector);
std::vector<std::string> family_labels(const manifest::Target& target, bool is_cooperative);

}  // namespace clary::passes
