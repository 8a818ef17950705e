#include "transpiler/passes/derivatives/reverse.hpp"

#include <algorithm>

#include "transpiler/analysis/describe_kernel.hpp"
#include "transpiler/analysis/effects.hpp"
#include "transpiler/base/fail.hpp"
#include "transpiler/passes/derivatives/normal_form.hpp"
#include "transpiler/passes/derivatives/sweeps.hpp"
#include "transpiler/passes/derivatives/temporaries.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"

namespace clary::passes {

std::vector<ir::Kernel> differentiate_in_reverse(ir::Kernel kernel, const transpiler::Derivative& wanted,
                                                 const Inspector& inspector) {
    Activity(kernel, wanted).require_differentiable();
    put_in_normal_form(kernel, wanted);
    inspector.inspect("normal-form", kernel.function);
    ReverseContext context(kernel, wanted);
    ir::Block body = reverse_of_body(context);
    if (const auto& refusal = context.refusal)
        base::fail(refusal->location, base::problem::not_differentiable, refusal->what, refusal->way_out);
    if (!context.plan.workspaces.empty())
        base::fail(kernel.location, base::problem::not_differentiable,
                   "a loop that overwrites what it has read", "Write to another array.");
    inspector.run("sweeps", remove_dead_code, body);
    inspector.run("inline-temporaries", inline_temporaries, body);
    kernel.function.body = std::move(body);
    kernel.takes_any_rank |= analysis::is_cooperative(kernel.function.body);
    return {std::move(kernel)};
}

std::vector<int> needed_in_reverse(ir::Kernel kernel, const transpiler::Derivative& wanted) {
    const auto primals = static_cast<int>(kernel.parameters.size());
    put_in_normal_form(kernel, wanted);
    ReverseContext context(kernel, wanted);
    ir::Block body = reverse_of_body(context);
    remove_dead_code(body);
    kernel.function.body = std::move(body);
    const std::vector<manifest::Parameter> used = analysis::describe_kernel(kernel).parameters;
    std::vector<int> needed;
    for (int position = 0; position < primals; ++position) {
        const manifest::Parameter& parameter = used[position];
        if (parameter.kind != manifest::ParameterKind::Value && parameter.space != ir::Space::Local &&
            (parameter.reads || parameter.writes))
            needed.push_back(position);
    }
    return needed;
}

}  // namespace clary::passes
