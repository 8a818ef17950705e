// Finds how an integer moves with a counter.
#pragma once

#include <optional>

#include "transpiler/ir/walk.hpp"

namespace clary::analysis {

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
