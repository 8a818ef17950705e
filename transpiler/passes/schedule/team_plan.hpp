// Which of a point's loops a team can share, and what that would gain.
#pragma once

#include <algorithm>

#include "transpiler/analysis/loop_accesses.hpp"
#include "transpiler/analysis/reductions.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/schedule/family.hpp"

namespace clary::passes {

struct SharedLoop {
    ir::Statement unchecked;  ///< The loop without the checks that one test before it can replace.
    ir::ExprPtr is_safe;      ///< That test. Only where it passes are the trips sure to be independent.
    bool is_independent_if_unsafe = false;
    /// If they are the same each time. The precondition then keeps them below limits::teams::most_trips.
    std::optional<ir::StepIndex> exact_trips;
    analysis::Reductions reductions;
    std::vector<analysis::Stripe> stripes;  ///< Of the arrays that it writes.
    int gathers = 0;                        ///< The accesses that jump from one trip to the next.

    /// After a nan, such a loop is run again in order.
    bool may_start_again() const {
        return std::ranges::any_of(reductions.picks, &analysis::Pick::forgets_at_nan);
    }
    /// Whether trip `t` always goes to member `t % size`, even where the loop fails its test.
    bool keeps_its_deal() const {
        if (may_start_again()) return false;
        return (exact_trips && ir::is_value(is_safe, 1)) ||
               (is_independent_if_unsafe && reductions.picks.empty());
    }
    bool works_in_place() const { return std::ranges::any_of(stripes, &analysis::Stripe::is_read); }
};

/// What a variant is for.
enum class TeamForm : std::uint8_t {
    Usual,    ///< Of a nest of loops, it shares the one that runs along memory.
    Aligned,  ///< The same on a GPU, with wide accesses.
    Outer,    ///< On a GPU, it shares the outermost, for a few points whose inner loops are short.
};

struct TeamPlan {
    /// For any point. Its hot code holds the loops, and its checks are finished.
    Proved proved;
    std::unordered_map<const ir::Variable*, SharedLoop> loops;  ///< By counter.
    base::Location location;                                    ///< Of the first.
    std::vector<Remark> remarks;

    /// Whether a team's accesses lie closer together than those of neighbouring points.
    bool coalesces = false;
    // Guesses, from the numbers of a launch.
    ir::StepIndex points = 0;
    ir::StepIndex trips = 0;        ///< The mean, each time that a shared loop runs.
    ir::StepIndex inner_trips = 0;  ///< For the outer form, the same of the usual one.
    ir::StepIndex share = 0;        ///< A point's work in those loops, over its work outside them.

    const SharedLoop* shared(const ir::Statement& statement) const;
    bool holds_shared(const ir::Block& block) const;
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
