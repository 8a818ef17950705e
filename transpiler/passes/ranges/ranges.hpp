// Range analysis: settles comparisons, and with them checks, wrap-arounds and the fix-ups of floor division.
#pragma once

#include <cstdint>
#include <optional>

#include "transpiler/analysis/bounds.hpp"
#include "transpiler/ir/ir.hpp"
#include "transpiler/passes/ranges/precondition.hpp"

namespace clary::passes {

/// Something that would make code simpler if it held: that `value` is not negative.
struct ProofGoal {
    enum class Kind : std::uint8_t {
        Fits,        ///< A result fits its type.
        Sign,        ///< An operand's sign lets a cheaper operation do, or passes a check.
        Index,       ///< An index is not negative.
        Extent,      ///< An index is below its extent.
        Equality,    ///< That the value, a number of the launch, is zero, as a check on shapes needs.
        Comparison,  ///< The user's own, which may as well settle the other way.
        Usual,       ///< A comparison that holds away from the edges.
        Difference,  ///< Unlike the others: that the value is not zero.
        Clamp,       ///< A min or a max leaves its operand alone.
        Period,      ///< A modulo does: the value is also below `period`.
    };

    Kind kind = Kind::Sign;
    analysis::Linear value;
    std::optional<bool> wanted;  ///< Of a Comparison: the outcome that leads to most of the work, if known.
    bool split = false;          ///< Whether it stands under a condition that divides the grid.
    analysis::Linear period;
};

/// Makes goals come true, at some price.
class GoalSolver {
public:
    virtual ~GoalSolver() = default;
    /// True if the value is now known not to be negative, false if to be negative.
    virtual std::optional<bool> solve(analysis::Bounds& bounds, const ProofGoal& goal) = 0;
    /// Whether no other analysis follows, so that counters can be narrowed, which hides how they change.
    virtual bool is_last() const { return true; }
};

/// Simplifies the body for grid points in `box`. With no solver, it uses only what holds for every launch.
void simplify_ranges(ir::Block& body, ir::Formula& formula, const Box& box, GoalSolver* solver = nullptr);
/// The same for the plain form, in which signed overflow is undefined.
void simplify_ranges_without_overflow(ir::Block& body, ir::Formula& formula);

}  // namespace clary::passes
