#include "transpiler/passes/schedule/schedule.hpp"

#include <algorithm>
#include <iterator>
#include "transpiler/analysis/effects.hpp"
#include "transpiler/passes/schedule/family.hpp"
#include "transpiler/passes/schedule/flat_grids.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/simplify/collectives.hpp"
#include "transpiler/passes/widen/small_terms.hpp"

namespace clary::passes {
namespace {

const Schedules& schedules_for(const manifest::Target& target, bool is_cooperative) {
    if (is_cooperative) return cooperative_schedules;
    return target.kind == manifest::DeviceKind::Cpu ? cpu_schedules : gpu_schedules;
}

Scheduling prove_and_choose(const Schedules& schedules, const ir::Kernel& kernel,
                            const transpiler::KernelOptions& options, const manifest::Target& target,
                            const Inspector& inspector) {
    Scheduling scheduling{.kernel = kernel,
                          .fixed = options.fixed,
                          .target = target,
                          .is_checked = options.checked,
                          .choice = {.group = schedules.plain_group}};
    if (ir::size_of(kernel.function.body) > limits::largest_proved) return scheduling;
    const bool chooses = scheduling.chooses = options.schedule && schedules.choose != nullptr;
    const Proved& proved = scheduling.proved.emplace(prove(kernel, target, chooses, inspector));
    if (chooses) scheduling.choice = schedules.choose(scheduling, proved);
    return scheduling;
}

void build_variants(const Schedules& schedules, Scheduling& scheduling, const Inspector& inspector) {
    for (const ScheduleFamily& family : schedules.families) {
        if (!family.applies(scheduling)) continue;
        const Inspector within = inspector.within(family.label);
        // What a family adds is for the variants after it.
        const std::vector<Remark> declined = scheduling.declined;
        std::optional<Variant> variant = family.build(scheduling, within);
        if (!variant) continue;
        if (scheduling.target.kind != manifest::DeviceKind::Cpu)
            within.run("hide-small-terms", hide_small_terms, variant->body);
        if (ir::contains(variant->body, ir::StatementKind::Collective))
            within.run("lower-collectives", lower_collectives, variant->body,
                       GroupFacts{scheduling.target.kind});
        variant->label = family.label;
        variant->schedule = family.describe(scheduling, *variant);
        // A reason why updates are not combined is not true of a variant that does combine them.
        std::ranges::copy_if(declined, std::back_inserter(variant->remarks), [&](const Remark& remark) {
            return variant->combining.empty() || !remark.is_about_combining;
        });
        scheduling.variants.push_back(std::move(*variant));
    }
}

std::optional<FoldedKernel> folded_for(const Schedules& schedules, const ir::Kernel& kernel, bool chooses) {
    const bool is_worth_trying = chooses && schedules.choose != nullptr &&
                                 ir::size_of(kernel.function.body) <= limits::largest_widened;
    return is_worth_trying ? fold_grid(kernel) : std::nullopt;
}

}  // namespace

std::vector<Variant> make_variants(const ir::Kernel& kernel, const transpiler::KernelOptions& options,
                                   const manifest::Target& target, const Inspector& inspector) {
    const Schedules& schedules = schedules_for(target, analysis::is_cooperative(kernel.function.body));
    std::vector<Variant> variants;
    if (const std::optional<FoldedKernel> folded = folded_for(schedules, kernel, options.schedule)) {
        const Inspector within = inspector.within("folded");
        Scheduling scheduling = prove_and_choose(schedules, folded->kernel, options, target, within);
        build_variants(schedules, scheduling, within);
        variants = std::move(scheduling.variants);
        std::erase_if(variants, [](const Variant& variant) { return variant.label.ends_with("general"); });
        for (Variant& variant : variants) unfold(variant, *folded);
    }
    // What tuning found is then for the folded grid. Few launches get past it, and they go without tiles.
    const transpiler::KernelOptions untuned{.checked = options.checked};
    Scheduling scheduling =
        prove_and_choose(schedules, kernel, variants.empty() ? options : untuned, target, inspector);
    if (!variants.empty()) scheduling.choice = narrowed(scheduling.choice);
    build_variants(schedules, scheduling, inspector);
    std::ranges::move(scheduling.variants, std::back_inserter(variants));
    return variants;
}

std::vector<transpiler::Schedule> candidate_schedules(const ir::Kernel& kernel,
                                                      const manifest::Target& target,
                                                      const Inspector& inspector) {
    const Schedules& schedules = schedules_for(target, analysis::is_cooperative(kernel.function.body));
    const transpiler::KernelOptions options;
    const std::optional<FoldedKernel> folded = folded_for(schedules, kernel, true);
    Scheduling scheduling =
        prove_and_choose(schedules, folded ? folded->kernel : kernel, options, target, inspector);
    const ScheduleChoice choice = scheduling.choice;
    std::vector<transpiler::Schedule> candidates = schedules.alternatives(choice);
    build_variants(schedules, scheduling, inspector);
    const std::size_t ordinary = candidates.size();
    for (const ScheduleFamily& family : schedules.families) {
        if (!scheduling.has(family.label)) continue;
        for (const int size : family.sizes)
            candidates.push_back({.family = std::string(family.label), .size = size});
    }
    if (candidates.size() > ordinary) candidates.push_back({choice.tile.lanes, choice.tile.rows});
    return candidates;
}

std::vector<std::string> family_labels(const manifest::Target& target, bool is_cooperative) {
    std::vector<std::string> labels;
    for (const ScheduleFamily& family : schedules_for(target, is_cooperative).families)
        labels.emplace_back(family.label);
    return labels;
}

}  // namespace clary::passes
