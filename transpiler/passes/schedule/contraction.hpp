// Finds the loop of a matrix product, or of anything else that pairs each row with each column.
#pragma once

#include <variant>

#include "transpiler/passes/schedule/proved.hpp"
#include "transpiler/passes/schedule/variant.hpp"

namespace clary::passes {

/// A point's code, cut round one loop that every point runs equally often. What the loop loads is shared by a
/// whole row of points or by a whole column.
struct Contraction {
    struct Operand {
        ir::VariablePtr value;  ///< Stands for the load in `step`.
        /// It reads only ids, numbers of the launch and `trip`, and is safe for any point and trip.
        ir::ExprPtr load;
        int dimension = 0;  ///< The position in `axes` of the id that it follows: 0 or 1.
    };
    /// A variable that one part of the code hands to the next.
    struct Kept {
        ir::VariablePtr variable;
        bool in_loop = false;
    };

    std::array<int, 3> axes{};  ///< Of the grid: those that count columns, rows and the batch.
    ir::Block before;
    ir::Block setup;  ///< The assignments of `before` that can be made again, in place of being kept.
    ir::Block step;   ///< One trip. It has no effects.
    ir::Block after;
    ir::VariablePtr trip;  ///< Counts from zero.
    ir::StepIndex trips = 0;
    bool is_nest = false;  ///< Of several loops, whose counters are found from `trip` by division.
    std::vector<Operand> operands;
    std::vector<Kept> kept;
    bool before_is_pure = false;  ///< Whether running `before` again for a point does no harm.
    base::Location location;
};

/// The contraction in the hot code, whose needs are added to the precondition; or why there is none. The
/// reason has no text if the code does not resemble one. `axes` are the grid's, the most contiguous first.
std::variant<Contraction, Remark> find_contraction(const ir::Kernel& kernel, Proved& proved,
                                                   const std::array<int, 3>& axes,
                                                   const Inspector& inspector);

}  // namespace clary::passes
