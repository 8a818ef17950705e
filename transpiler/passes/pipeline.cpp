#include "transpiler/passes/pipeline.hpp"

#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/host_scalars.hpp"
#include "transpiler/passes/simplify/inline_calls.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/ranges/ranges.hpp"
#include "transpiler/passes/simplify/single_precision.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"
#include "transpiler/passes/simplify/validate.hpp"

namespace clary::passes {

void tidy(ir::Function& function, ir::Formula& formula) {
    remove_dead_code(function.body);
    simplify_ranges_without_overflow(function.body, formula);
    remove_dead_code(function.body);
    forward_results(function.body);
}

void flatten(ir::Kernel& kernel, Doubles doubles) {
    ir::Block& body = kernel.function.body;
    inline_calls(body);
    remove_dead_code(body);  // First, since typing leaves many conversions that nothing reads.
    if (doubles != Doubles::OnDevice) round_doubles_early(kernel);
    const auto is_python_double = [](const ir::Expr& expr) {
        return expr.from_arguments && expr.type.scalar == ir::Scalar::Float64 && expr.op != ir::Op::Constant;
    };
    if (doubles != Doubles::OnDevice && ir::any_expr(body, is_python_double)) {
        compute_scalars_on_host(kernel);
        remove_dead_code(body);
        if (doubles == Doubles::OnlyOnHost) demote_doubles(kernel);
    }
    structure_jumps(body);
    simplify_ranges(body, kernel.formula, whole_grid(kernel.formula));
    remove_dead_code(body);
    split_variables(body);
    validate(kernel);
}

}  // namespace clary::passes
