// Which of a point's loops a team can share, and what that would gain.
#pragma once

#include "transpiler/passes/schedule/family.hpp"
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

/// Tells `explain` what stands in the way. Only the usual form does, since the others fall back on it.
std::nullopt_t decline_team(Scheduling& scheduling, const TeamPlan& plan, TeamForm form,
                            const std::string& reason);
/// Whether the first build of this code is not much longer than that of the kernel as written.
bool is_affordable(const TeamPlan& plan, const ir::Block& body);
/// A variant with no code yet. The plan's formula and precondition are complete.
Variant team_variant(Scheduling& scheduling, TeamPlan& plan, TeamForm form);

}  // namespace clary::passes
