// If-conversion: a kernel's body with no branches or loops.
#pragma once

#include <string>

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

struct StraightLine {
    /// Assigns, each of one operation to a variable of its own, and Stores and Checks. Operands are variables
    /// and constants. The guards and the conditions include the way to their statement. A load gives the
    /// element as it was before any store, since stored values are passed on to later loads. An array
    /// of complex numbers is indexed as one of twice as many reals.
    ir::Block body;
    std::string refusal;  ///< What kept the body from taking that form, if anything did.
};

/// It computes the same as `body` for any point that fails no check.
StraightLine straighten(const ir::Block& body);

}  // namespace clary::passes
