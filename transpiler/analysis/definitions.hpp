// Looks through the variables that only give a name to a value.
#pragma once

#include <vector>

#include "transpiler/ir/walk.hpp"

namespace clary::analysis {

/// What Definitions needs to know of a whole kernel. It takes the arguments not to overlap.
struct BodyFacts {
    explicit BodyFacts(const ir::Block& body);

    std::vector<ir::VariablePtr> variables;  ///< Keeps the sets' keys alive.
    ir::VariableSet set_once;                ///< Assigned in one place, before all else in their scope.
    ir::VariableSet written;                 ///< The pointers through which memory may change.
};

/// For the code of a kernel, or of one of its loops.
class Definitions {
public:
    Definitions(const ir::Block& body, const BodyFacts& facts);
    Definitions(const ir::Statement& loop, const BodyFacts& facts);

    /// The same value, with definitions in place of the code's variables as far as that is safe.
    ir::ExprPtr resolved(const ir::ExprPtr& expr) const { return ir::substitute(expr, values_); }
    /// Whether a resolved expression has one value before, throughout and after the code.
    bool is_fixed(const ir::ExprPtr& expr) const;

private:
    bool may_change(const ir::Expr& node) const;

    const BodyFacts& facts_;
    ir::VariableSet assigned_;
    ir::Substitution values_;
};

}  // namespace clary::analysis
