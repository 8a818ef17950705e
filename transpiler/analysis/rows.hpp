// Finds the arrays of which a launch touches only a few rows, as `history[t + 1] = f(history[t])` does.
#pragma once

#include <optional>
#include <vector>

#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

/// Positions along an array's first axis, both ends included. An access that fails its check may name one
/// that the array lacks.
struct RowRange {
    ir::StepIndex first = 0;
    ir::StepIndex last = 0;
};

struct TouchedRows {
    int parameter = 0;
    std::optional<RowRange> read;  ///< None if they may be any.
    std::optional<RowRange> written;
};

/// For a kernel that has no calls. It adds to the formula, and lists only arrays of which it knows something.
std::vector<TouchedRows> find_touched_rows(ir::Kernel& kernel);
/// The steps that they need, for which it renumbers them.
std::vector<ir::Step> extract_steps(std::vector<TouchedRows>& rows, const ir::Formula& formula);

}  // namespace clary::analysis
