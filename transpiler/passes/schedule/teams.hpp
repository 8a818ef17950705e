// The families in which several work-items, or the lanes of a vector, share the long loops of one point.
#pragma once

#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/products.hpp"
#include "transpiler/passes/schedule/shared_arrays.hpp"
#include "transpiler/passes/teams/shared_loop.hpp"

namespace clary::passes {

/// What a variant is for.
enum class TeamForm : std::uint8_t {
    Usual,    ///< Of a nest of loops, it shares the one that runs along memory.
    Aligned,  ///< The same on a GPU, with wide accesses.
    Outer,    ///< On a GPU, it shares the outermost, for a few points whose inner loops are short.
};

struct TeamPlan {
    /// For any point. Its hot code holds the loops, and its checks are finished.
    Proved proved;
    SharedLoops loops;
    base::Location location;  ///< Of the first.
    std::vector<Remark> remarks;

    /// Whether a team's accesses lie closer together than those of neighbouring points.
    bool coalesces = false;
    // Guesses, from the numbers of a launch.
    ir::StepIndex points = 0;
    ir::StepIndex trips = 0;        ///< The mean, each time that a shared loop runs.
    ir::StepIndex inner_trips = 0;  ///< For the outer form, the same of the usual one.
    ir::StepIndex share = 0;        ///< A point's work in those loops, over its work outside them.
};

/// None if no loop can be shared, or if the outer form would be the usual one.
std::optional<TeamPlan> plan_teams(Scheduling& scheduling, TeamForm form, const Inspector& inspector);

/// What `explain` says of one loop.
Remark is_shared(const base::Location& loop);
Remark not_shared(const base::Location& loop, const std::string& reason);
/// Tells `explain` what stands in the way. Only the usual form does, since the others fall back on it.
std::nullopt_t decline_team(Scheduling& scheduling, const TeamPlan& plan, TeamForm form,
                            const std::string& reason);
/// Whether the first build of this code is not much longer than that of the kernel as written.
bool is_affordable(const TeamPlan& plan, const ir::Block& body);
/// A variant with no code yet. The plan's formula and precondition are complete.
Variant team_variant(Scheduling& scheduling, TeamPlan& plan, TeamForm form);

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
