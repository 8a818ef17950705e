// Writes out the variables that only name an expression. Definitions does so for one loop, and sees loads
// too.
#pragma once

#include "transpiler/ir/walk.hpp"

namespace clary::analysis {

/// The variables that are assigned once, from no memory and from others that are assigned at most once.
class Expansions {
public:
    explicit Expansions(const ir::Block& body);

    bool is_assigned_once(const ir::VariablePtr& variable) const;
    /// Replaces such variables by their values, as far as that stays small: all, or `only` some.
    ir::ExprPtr expand(const ir::ExprPtr& expr, const ir::VariableSet* only = nullptr) const;

private:
    std::unordered_map<const ir::Variable*, int> assignments_;
    ir::Substitution values_;
};

}  // namespace clary::analysis
