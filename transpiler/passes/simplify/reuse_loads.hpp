// Drivers find repeated loads themselves, but only after a branch around one has been given masks.
#pragma once

#include "transpiler/analysis/expansions.hpp"

namespace clary::passes {

/// The outermost loads that evaluating an expression is sure to make.
ir::Exprs sure_loads(const ir::ExprPtr& expr);

/// Where an if loads an element again that its condition has loaded, as in `if x[j] < best: best = x[j]`,
/// makes it use the first load. The arrays in `written` are left alone, and no others may change.
void reuse_tested_loads(ir::Block& block, const analysis::Expansions& definitions,
                        const ir::VariableSet& written);

}  // namespace clary::passes
