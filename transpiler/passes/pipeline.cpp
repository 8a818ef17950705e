#include "transpiler/passes/pipeline.hpp"

#include "transpiler/passes/dead_code.hpp"
#include "transpiler/passes/inline_calls.hpp"
#include "transpiler/passes/loops.hpp"
#include "transpiler/passes/ranges.hpp"
#include "transpiler/passes/split_variables.hpp"
#include "transpiler/passes/validate.hpp"

namespace clary::passes {

void tidy(ir::Function& function, ir::Formula& formula) {
    remove_dead_code(function.body);
    simplify_ranges(function.body, formula, whole_grid(formula));
    remove_dead_code(function.body);
    forward_results(function.body);
}

void flatten(ir::Kernel& kernel) {
    ir::Block& body = kernel.function.body;
    inline_calls(body);
    remove_dead_code(body);  // First, since typing leaves many conversions that nothing reads.
    structure_jumps(body);
    simplify_ranges(body, kernel.formula, whole_grid(kernel.formula));
    remove_dead_code(body);
    split_variables(body);
    validate(kernel);
}

}  // namespace clary::passes
