// Which of a variant's updates are atomic.
#pragma once

#include <vector>

#include "transpiler/ir/ir.hpp"
#include "transpiler/passes/ranges/precondition.hpp"
#include "transpiler/passes/schedule/variant.hpp"

namespace clary::passes {

/// Makes the updates atomic that are likely to be shared, and the others plain. The precondition takes what
/// that needs of a launch.
void assume_likely_sharing(ir::Block& body, ir::Formula& formula, Precondition& precondition,
                           const manifest::Target& target);

/// Gives each update both forms, between which the numbers of the launch choose.
void share_by_launch(ir::Block& body, const ir::Formula& formula, const manifest::Target& target);

/// Says which updates are atomic, and why, after one of those two.
void remark_on_updates(const ir::Kernel& kernel, bool by_launch, std::vector<Remark>& remarks);

}  // namespace clary::passes
