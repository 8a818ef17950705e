// Where derivatives are kept: each active variable and piece of memory has a shadow of the same type.
#pragma once

#include "transpiler/passes/derivatives/activity.hpp"

namespace clary::passes {

class Shadows {
public:
    /// Appends to the kernel a parameter for each input and output, in the order of theirs. It has its
    /// primal's extents and strides, so the same index serves both.
    Shadows(ir::Kernel& kernel, const Activity& activity, const transpiler::Derivative& wanted);

    /// Of an active variable or root. Nothing clears it.
    const ir::VariablePtr& of(const ir::VariablePtr& primal);
    /// The same place in the shadow of an active pointer's memory. The guard also fails where the pointer
    /// turns out to be to memory that has none.
    ir::Access of(const ir::Access& access);
    /// What must run just before an assignment to an active pointer, for its shadow to follow it.
    ir::Block follow(const ir::Statement& assignment);

private:
    ir::ExprPtr pointer_to_shadow(const ir::ExprPtr& pointer);
    ir::ExprPtr has_shadow(const ir::ExprPtr& pointer);

    const Activity& activity_;
    std::unordered_map<ir::VariablePtr, ir::VariablePtr> shadows_;
    std::unordered_map<ir::VariablePtr, ir::VariablePtr> flags_;
};

}  // namespace clary::passes
