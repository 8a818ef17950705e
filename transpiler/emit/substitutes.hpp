// What the tuned form uses in place of the built-ins and conversions that drivers do slowly or wrongly.
#pragma once

#include "transpiler/emit/module.hpp"

namespace clary::emit {

/// The call of a support function that stands for this one of a built-in, or null.
ir::ExprPtr substitute_for(const ir::Expr& call, Module& module);

/// The operand of a cast. A float that becomes an integer is moved into that integer's range.
ir::ExprPtr safe_operand(const ir::Expr& cast);

}  // namespace clary::emit
