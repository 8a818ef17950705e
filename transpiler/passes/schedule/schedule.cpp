#include "transpiler/passes/schedule/schedule.hpp"

#include "transpiler/analysis/effects.hpp"
#include "transpiler/passes/schedule/family.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/widen/small_terms.hpp"

namespace clary::passes {
namespace {

const Schedules& schedules_for(const ir::Kernel& kernel, const manifest::Target& target) {
    if (analysis::is_cooperative(kernel.function.body)) return cooperative_schedules;
    return target.kind == manifest::DeviceKind::Cpu ? cpu_schedules : gpu_schedules;
}

Scheduling prove_and_choose(const Schedules& schedules, const ir::Kernel& kernel,
                            const transpiler::KernelOptions& options, const manifest::Target& target,
                            const Inspector& inspector) {
    Scheduling scheduling{.kernel = kernel,
                          .fixed = options.fixed,
                          .target = target,
                          .choice = {.group = schedules.plain_group}};
    if (ir::size_of(kernel.function.body) > limits::largest_proved) return scheduling;
    const bool chooses = options.schedule && schedules.choose != nullptr;
    const Proved& proved = scheduling.proved.emplace(prove(kernel, target, chooses, inspector));
    if (chooses) scheduling.choice = schedules.choose(scheduling, proved);
    return scheduling;
}

}  // namespace

std::vector<Variant> make_variants(const ir::Kernel& kernel, const transpiler::KernelOptions& options,
                                   const manifest::Target& target, const Inspector& inspector) {
    const Schedules& schedules = schedules_for(kernel, target);
    Scheduling scheduling = prove_and_choose(schedules, kernel, options, target, inspector);
    for (const ScheduleFamily& family : schedules.families) {
        if (!family.applies(scheduling)) continue;
        const Inspector within = inspector.within(family.label);
        std::optional<Variant> variant = family.build(scheduling, within);
        if (!variant) continue;
        if (target.kind != manifest::DeviceKind::Cpu)
            within.run("hide-small-terms", hide_small_terms, variant->body);
        variant->label = family.label;
        variant->schedule = family.describe(scheduling, *variant);
        scheduling.variants.push_back(std::move(*variant));
    }
    return std::move(scheduling.variants);
}

std::vector<transpiler::Schedule> candidate_schedules(const ir::Kernel& kernel,
                                                      const manifest::Target& target,
                                                      const Inspector& inspector) {
    const Schedules& schedules = schedules_for(kernel, target);
    return schedules.alternatives(prove_and_choose(schedules, kernel, {}, target, inspector).choice);
}

}  // namespace clary::passes
