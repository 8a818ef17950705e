// Sees through variables that only name an expression, and finds how an integer moves with a counter.
#pragma once

#include <optional>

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

ir::VariableSet as_set(const std::vector<ir::VariablePtr>& variables);
bool mentions(const ir::ExprPtr& expr, const ir::VariableSet& variables);

/// `base + slope * x`, modulo 2^64. Both are int64.
struct Line {
    ir::ExprPtr base;
    ir::ExprPtr slope;

    /// Whether the slope is a constant, no steeper than `most`.
    bool is_gentle(ir::Integer most) const;
};

/// `x` is a variable or an id. None if the integer is not linear in it, or reads memory or what is
/// `changing`.
std::optional<Line> line_in(const ir::ExprPtr& integer, const ir::ExprPtr& x,
                            const ir::VariableSet& changing);

}  // namespace clary::analysis
