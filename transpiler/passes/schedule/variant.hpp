// A kernel on its way to becoming one C function.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

struct Remark {
    base::Location location;
    std::string text;
};

struct Variant {
    std::string label;  ///< Tells its C function from those of the kernel's other variants.
    std::string schedule;
    std::vector<Remark> remarks;
    ir::Block body;
    ir::Formula formula;
    ir::StepIndex precondition = 0;
    std::array<ir::StepIndex, 3> items{};
    std::array<ir::StepIndex, 3> group{};
    std::array<int, 3> axes{0, 1, 2};
    int rank = 3;  ///< The grid has size 1 along the later of `axes`.
    bool restrict_pointers = false;
};

}  // namespace clary::passes
