// How large integers can get, by a cheap estimate that also follows data of narrow types, and vectors.
#pragma once

#include <map>
#include <optional>

#include "transpiler/ir/walk.hpp"

namespace clary::analysis {

/// The absolute value is at most `constant`, or at most `offset` plus the multiples of numbers of the launch.
struct Magnitude {
    ir::Integer constant = 0;
    ir::Integer offset = 0;
    std::map<ir::StepIndex, ir::Integer> factors;
    bool from_data = false;

    bool operator==(const Magnitude&) const = default;
};

class Magnitudes {
public:
    Magnitudes(const ir::Block& body, ir::Formula& formula);

    /// Holds anywhere in the body. None unless the value is likely to fit an int32, whose lowest counts as
    /// its highest.
    std::optional<Magnitude> of(const ir::ExprPtr& integer) const;

private:
    std::optional<Magnitude> of_operation(const ir::Expr& expr) const;
    std::optional<Magnitude> of_cast(const ir::Expr& cast) const;
    /// Says whether any variable has grown. One that does when `is_last` is given up on.
    bool walk(const ir::Block& block, bool is_last);

    ir::Formula& formula_;
    ir::Substitution clamped_;  ///< The floats that are known to be within a constant.
    std::unordered_map<const ir::Variable*, std::optional<Magnitude>> variables_;
};

/// The elements from the first of an array or pointer parameter to its highest, both included, or with a
/// `sign` of -1 to its lowest. It is not positive for an empty one.
ir::StepIndex span_of(const ir::Kernel& kernel, int parameter, ir::Formula& formula, int sign = 1);

}  // namespace clary::analysis
