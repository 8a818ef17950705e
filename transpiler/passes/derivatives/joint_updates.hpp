// Changing an element and its tangent as one step, where other work-items may change them too.
#pragma once

#include <functional>

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// A value and its tangent. A null tangent is zero.
struct Dual {
    ir::ExprPtr value;
    ir::ExprPtr tangent;
};

/// Gives the new element for the old one. It may add statements to the block.
using JointChange = std::function<Dual(ir::Block&, const Dual& old)>;

bool can_lock(const ir::Statement& statement);
/// For a store or an atomic of floats, whose element no other work-item changes.
ir::Block change_alone(const ir::Statement& statement, const ir::Access& shadow, const JointChange& change);
/// The same under a lock, which every other change of the element must take too. Throws a CompileError unless
/// can_lock.
ir::Block change_under_lock(const ir::Statement& statement, const ir::Access& shadow,
                            const JointChange& change);

}  // namespace clary::passes
