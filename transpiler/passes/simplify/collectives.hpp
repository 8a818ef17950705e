// Work-group functions, such as a sum over the group, in the local memory and barriers of OpenCL 1.2.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// The value that leaves any other as it is, under one of the operations of Statement::combine.
ir::ExprPtr identity_of(ir::Op combine, const ir::Type& type);

/// Two values under such an operation. It repeats `b`.
ir::ExprPtr combine_values(ir::Op combine, const ir::ExprPtr& a, const ir::ExprPtr& b);

/// Gives `target` the scalar values of the whole group, combined; or with a `width`, those of its team.
ir::Statement reduce_in_group(const ir::VariablePtr& target, ir::Op combine, const ir::ExprPtr& value,
                              const ir::ExprPtr& width = nullptr);

/// What is known of the work-groups that will run some code.
struct GroupFacts {
    manifest::DeviceKind kind = manifest::DeviceKind::Other;
    /// The most work-items, if that is known, and then the group has one dimension. Teams need it.
    int largest = 0;
};

/// Replaces each Collective. Those that follow each other share their barriers, and all share their memory.
/// Nothing may move or copy expressions afterwards, so it comes last.
void lower_collectives(ir::Block& body, const GroupFacts& group);

}  // namespace clary::passes
