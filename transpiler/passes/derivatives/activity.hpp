// Which values of a kernel have derivatives.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "transpiler/ir/walk.hpp"
#include "transpiler/request.hpp"

namespace clary::passes {

/// A variable or a piece of memory is active if it depends differentiably on an input, and an output so
/// depends on it. The order of the statements does not count. A piece of memory is known by its root: the
/// variable of a parameter, or of an array that the kernel owns. The kernel has no calls.
class Activity {
public:
    Activity(const ir::Kernel& kernel, const transpiler::Derivative& wanted);

    /// Of a float variable, or a root. Any other pointer is active if it may point to active memory.
    bool is_active(const ir::Variable* variable) const { return active_.contains(variable); }
    /// Whether a float may have a derivative other than zero, or a pointer may point to active memory.
    bool is_active(const ir::ExprPtr& expr) const;
    /// Whether it is an assignment, a store, an atomic or a collective that changes active floats or an
    /// active pointer. The value may well be passive.
    bool is_active(const ir::Statement& statement) const;

    /// The memory that a pointer may point to.
    std::vector<const ir::Variable*> roots_of(const ir::ExprPtr& pointer) const;
    /// The parameters whose memory receives a value that depends on an input, whether or not it is wanted.
    std::vector<int> dependent_parameters() const;
    /// Throws a CompileError if the derivative passes through what has none in either mode.
    void require_differentiable() const;

private:
    using Variables = std::vector<const ir::Variable*>;
    using Edges = std::unordered_map<const ir::Variable*, Variables>;

    void find_roots();
    /// Visits the variables and roots that the value depends on, by a derivative or through the bits of a
    /// float.
    void for_each_source(const ir::ExprPtr& value,
                         const std::function<void(const ir::Variable*)>& visit) const;
    Variables sinks_of(const ir::Statement& statement) const;
    bool is_varied(const ir::ExprPtr& value) const;
    bool is_varied(const Variables& roots) const;
    void examine_value(const ir::ExprPtr& value, const base::Location& location) const;
    void examine_access(const ir::ExprPtr& pointer, const base::Location& location) const;

    const ir::Kernel& kernel_;
    Edges roots_;        ///< Of the pointer variables that are assigned.
    Variables escaped_;  ///< The roots of the pointers that are themselves kept in memory.
    bool has_pointer_casts_ = false;
    ir::VariableSet varied_;
    ir::VariableSet receiving_;  ///< What is given a varied value.
    ir::VariableSet useful_;
    ir::VariableSet active_;
};

}  // namespace clary::passes
