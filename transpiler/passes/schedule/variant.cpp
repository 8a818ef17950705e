#include "transpiler/passes/schedule/variant.hpp"

#include "transpiler/ir/build.hpp"

namespace clary::passes {

ir::ExprPtr launch_value(const ir::Formula& formula, const std::string& name, ir::StepIndex step) {
    if (formula[step].op == ir::StepOp::Constant) return ir::index_constant(formula[step].a);
    return ir::read(std::make_shared<ir::Variable>(
        ir::Variable{.name = name, .type = ir::int64, .fixed = true, .step = step}));
}

}  // namespace clary::passes
