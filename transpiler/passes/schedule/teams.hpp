// The families in which several work-items, or the lanes of a vector, share the long loops of one point.
#pragma once

#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/products.hpp"
#include "transpiler/passes/schedule/shared_arrays.hpp"
#include "transpiler/passes/schedule/team_plan.hpp"

namespace clary::passes {

std::optional<Variant> build_cpu_teams(Scheduling& scheduling, TeamForm form, const Inspector& inspector);
std::optional<Variant> build_gpu_teams(Scheduling& scheduling, TeamForm form, const Inspector& inspector);

/// Teams come after tiled products, but before the families that combine shared updates, if there are any.
template <bool shares_updates>
bool may_form_teams(const Scheduling& scheduling) {
    return scheduling.allows("teams") && scheduling.choice.has_long_loops &&
           (scheduling.target.kind != manifest::DeviceKind::Other || !scheduling.fixed.family.empty()) &&
           has_shared_updates(scheduling) == shares_updates;
}

template <TeamForm form>
std::optional<Variant> build_teams(Scheduling& scheduling, const Inspector& inspector) {
    const bool is_cpu = scheduling.target.kind == manifest::DeviceKind::Cpu;
    return (is_cpu ? build_cpu_teams : build_gpu_teams)(scheduling, form, inspector);
}

// Their variants are worded as they are built.
inline constexpr ScheduleFamily updating_teams{"teams", may_form_teams<true>, build_teams<TeamForm::Usual>,
                                               describe_product};
inline constexpr ScheduleFamily outer_teams{"outer_teams", may_form_teams<false>,
                                            build_teams<TeamForm::Outer>, describe_product};
inline constexpr ScheduleFamily aligned_teams{"wide_teams", may_form_teams<false>,
                                              build_teams<TeamForm::Aligned>, describe_product};
inline constexpr ScheduleFamily cpu_teams{"teams", may_form_teams<false>, build_teams<TeamForm::Usual>,
                                          describe_product, limits::teams::timed_lanes};
inline constexpr ScheduleFamily gpu_teams{"teams", may_form_teams<false>, build_teams<TeamForm::Usual>,
                                          describe_product, limits::teams::timed_sizes};

}  // namespace clary::passes
