// What `explain` says about the checks that remain.
#pragma once

#include "transpiler/ir/ir.hpp"
#include "transpiler/passes/schedule/variant.hpp"

namespace clary::passes {

/// One remark for each check of the hot path, and for each that only the edge code has. `otherwise` is the
/// reason for a check that does not depend on data.
std::vector<Remark> remark_on_checks(const ir::Kernel& kernel, const ir::Block& hot, const ir::Block& edge,
                                     std::string_view otherwise);
/// Adds how they are made to the remarks on these checks.
void remark_on_moved_checks(const ir::Block& checks, std::string_view how, std::vector<Remark>& remarks);

}  // namespace clary::passes
