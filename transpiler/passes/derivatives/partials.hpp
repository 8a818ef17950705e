// The derivative of one operation with respect to one operand, as a linear map and as its transpose.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// Whether the node is sealed, or works on the bits of floats, and so has no derivative.
bool is_opaque(const ir::Expr& node);
/// Whether the node is a float that depends differentiably on this operand, a float. It is false for all of a
/// load's: memory is the caller's business.
bool has_partial(const ir::ExprPtr& node, std::size_t operand);

// These two need has_partial. They repeat the node's operands, `result` (an expression for the node's own
// value) and their last argument, so all those should be cheap. They read only what the slope needs: nothing
// for a sum, and just the other factor for a product. A scalar Select gives select(condition, d, 0), which a
// caller may prefer to turn into a branch.

/// What the operand's tangent adds to the node's.
ir::ExprPtr push_forward(const ir::ExprPtr& node, std::size_t operand, const ir::ExprPtr& result,
                         const ir::ExprPtr& tangent);
/// What the node's cotangent adds to the operand's.
ir::ExprPtr pull_back(const ir::ExprPtr& node, std::size_t operand, const ir::ExprPtr& result,
                      const ir::ExprPtr& cotangent);

}  // namespace clary::passes
