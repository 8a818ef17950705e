#include "transpiler/passes/reverse.hpp"

#include <algorithm>

#include "transpiler/analysis/effects.hpp"
#include "transpiler/base/fail.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/slopes.hpp"
#include "transpiler/passes/adjoints/normal_form.hpp"
#include "transpiler/passes/adjoints/shared_updates.hpp"
#include "transpiler/passes/adjoints/sweeps.hpp"
#include "transpiler/passes/adjoints/temporaries.hpp"
#include "transpiler/passes/gathers/gathers.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"

namespace clary::passes {
namespace {

/// With no gathers yet.
std::vector<Stage> scattering_stages(ReverseContext& context) {
    find_staged_updates(context);
    std::vector<Stage> stages;
    if (!context.staged.empty()) stages.push_back(results_stage(context));
    stages.push_back({"", reverse_of_body(context)});
    if (std::optional<Stage> scaling = scaling_stage(context)) stages.push_back(std::move(*scaling));
    for (Stage& stage : stages) {
        stage.body.insert(stage.body.begin(), context.prologue.begin(), context.prologue.end());
        remove_dead_code(stage.body);
    }
    return stages;
}

transpiler::ReversePlan finished_plan(const ReverseContext& context) {
    transpiler::ReversePlan plan = context.plan;
    std::vector<ir::StepIndex*> roots;
    for (transpiler::Workspace& workspace : plan.workspaces) roots.push_back(&workspace.length);
    for (transpiler::Requirement& requirement : plan.requirements) roots.push_back(&requirement.holds);
    if (plan.gathers >= 0) roots.push_back(&plan.gathers);
    plan.steps = context.kernel.formula.extract(roots);
    return plan;
}

}  // namespace

DerivativeKernels differentiate_in_reverse(ir::Kernel kernel, const transpiler::Derivative& wanted,
                                           const Inspector& inspector) {
    Activity(kernel, wanted).require_differentiable();
    put_in_normal_form(kernel, wanted);
    inspector.inspect("normal-form", kernel.function);
    ReverseContext context(kernel, wanted);
    std::vector<Stage> stages = scattering_stages(context);
    if (const auto& refusal = context.refusal)
        base::fail(refusal->location, base::problem::not_differentiable, refusal->what, refusal->way_out);
    for (const Stage& stage : stages) inspector.inspect("sweeps", stage.body);
    if (stages.size() == 1) stages = with_gathers(context, std::move(stages[0].body));

    DerivativeKernels made{.plan = finished_plan(context)};
    kernel.function.body.clear();
    // It may ask about axes that the primal does not.
    kernel.takes_any_rank |=
        std::ranges::any_of(stages, [](const Stage& stage) { return analysis::is_cooperative(stage.body); });
    for (Stage& stage : stages) {
        const bool has_effects = ir::any_statement(stage.body, [](const ir::Statement& statement) {
            return statement.writes_memory() || checks_derivative(statement);
        });
        if (!has_effects && stages.size() > 1) continue;
        ir::Kernel& one = made.kernels.emplace_back(kernel);
        if (!stage.role.empty()) one.function.name += "_" + stage.role;
        one.function.body = std::move(stage.body);
        one.formula.set_grid(stage.grid);
        if (wanted.aliases.empty()) join_claims(one.function.body);
        inline_temporaries(one.function.body);
    }
    return made;
}

std::vector<int> needed_in_reverse(ir::Kernel kernel, const transpiler::Derivative& wanted) {
    const auto primals = static_cast<int>(kernel.parameters.size());
    put_in_normal_form(kernel, wanted);
    ReverseContext context(kernel, wanted);
    ir::Function all;
    for (Stage& stage : scattering_stages(context)) ir::append(all.body, std::move(stage.body));
    const analysis::MemoryUse use = analysis::find_memory_use({&all});
    std::vector<int> needed;
    for (const ir::VariablePtr& array : kernel.function.parameters) {
        const bool is_memory =
            array->type.space == ir::Space::Global || array->type.space == ir::Space::Constant;
        if (array->parameter >= 0 && array->parameter < primals && is_memory &&
            (use.read.contains(array.get()) || use.written.contains(array.get())))
            needed.push_back(array->parameter);
    }
    return needed;
}

}  // namespace clary::passes
