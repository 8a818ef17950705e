#include "transpiler/passes/pipeline.hpp"

#include "transpiler/analysis/effects.hpp"
#include "transpiler/passes/dead_code.hpp"
#include "transpiler/passes/deal.hpp"
#include "transpiler/passes/faults.hpp"
#include "transpiler/passes/inline_calls.hpp"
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
    remove_dead_code(body);
    simplify_ranges(body, kernel.formula, whole_grid(kernel.formula));
    remove_dead_code(body);
    split_variables(body);
    validate(kernel);
}

std::vector<Variant> make_variants(const ir::Kernel& kernel, const transpiler::KernelOptions&,
                                   const manifest::Target& target) {
    Variant variant{
        .label = "general", .schedule = "general", .body = kernel.function.body, .formula = kernel.formula};
    variant.precondition = variant.formula.constant(1);
    finish_checks(variant.body);
    variant.items = variant.group = {variant.precondition, variant.precondition, variant.precondition};
    if (!analysis::is_cooperative(variant.body)) {
        (target.kind == manifest::DeviceKind::Cpu ? deal_runs : deal_tiles)(
            variant, {.box = whole_grid(variant.formula), .edge = std::move(variant.body)});
    }
    return {variant};
}

std::vector<transpiler::Schedule> candidate_schedules(const ir::Kernel&, const manifest::Target&) {
    return {{}};
}

}  // namespace clary::passes
