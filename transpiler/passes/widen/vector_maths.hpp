// Keeps vector code clear of the faults in drivers' vector maths.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// `operation` on vectors, in a form that gives each lane its scalar result. `block` takes the temporaries.
ir::ExprPtr reliable_form(const ir::ExprPtr& operation, ir::Block& block);

}  // namespace clary::passes
