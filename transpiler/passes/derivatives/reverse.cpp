#include "transpiler/passes/derivatives/reverse.hpp"

#include <numeric>

#include "transpiler/base/fail.hpp"

namespace clary::passes {

std::vector<ir::Kernel> differentiate_in_reverse(ir::Kernel kernel, const transpiler::Derivative&,
                                                 const Inspector&) {
    base::fail(kernel.location, base::problem::not_differentiable, "a kernel in reverse",
               "Use forward mode.");
}

std::vector<int> needed_in_reverse(ir::Kernel kernel, const transpiler::Derivative&) {
    std::vector<int> all(kernel.parameters.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
}

}  // namespace clary::passes
