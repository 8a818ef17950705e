// Reverse mode.
#pragma once

#include <vector>

#include "transpiler/ir/ir.hpp"
#include "transpiler/passes/inspector.hpp"
#include "transpiler/request.hpp"
#include "transpiler/reverse_plan.hpp"

namespace clary::passes {

struct DerivativeKernels {
    std::vector<ir::Kernel> kernels;  ///< To be run in order.
    transpiler::ReversePlan plan;
};

/// The kernels that turn the adjoints of the state after a launch into those of the state
/// before.
DerivativeKernels differentiate_in_reverse(ir::Kernel kernel, const transpiler::Derivative& wanted,
                                           const Inspector& inspector);

/// The parameters whose contents before the launch those kernels may read, for these outputs or for fewer. It
/// throws no CompileError.
std::vector<int> needed_in_reverse(ir::Kernel kernel, const transpiler::Derivative& wanted);

}  // namespace clary::passes
