// The loops whose trips the members of a team can share out.
#pragma once

#include <algorithm>

#include "transpiler/analysis/loop_accesses.hpp"
#include "transpiler/analysis/reductions.hpp"
#include "transpiler/analysis/trip_estimates.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::passes {

/// A team numbers its trips in 32 bits, with room for one more bit.
inline constexpr std::int64_t most_shared_trips = std::int64_t{1} << 30;

struct SharedLoop {
    ir::Statement unchecked;  ///< The loop without the checks that one test before it can replace.
    ir::ExprPtr is_safe;      ///< That test. Only where it passes are the trips sure to be independent.
    bool is_independent_if_unsafe = false;
    /// If they are the same each time. The `needs` then keep them below `most_shared_trips`.
    std::optional<ir::StepIndex> exact_trips;
    analysis::Reductions reductions;
    std::vector<analysis::Stripe> stripes;  ///< Of the arrays that it writes.
    std::vector<ir::StepIndex> needs;       ///< What must not be negative at launch.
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

struct SharedLoops {
    std::unordered_map<const ir::Variable*, SharedLoop> by_counter;

    /// Null unless the statement is one of them.
    const SharedLoop* find(const ir::Statement& statement) const;
    bool any_in(const ir::Block& block) const;
    /// Has `share` add to a block what takes the place of each.
    void replace(ir::Block& body,
                 const std::function<void(ir::Statement, const SharedLoop&, ir::Block&)>& share) const;
};

/// Lanes share the point's private memory, and work-items do not.
enum class Members : bool { Lanes, WorkItems };

/// For the loops of one body, which has been cleaned. The answers hold where no arguments overlap.
class LoopExaminer {
public:
    /// All must outlive it.
    LoopExaminer(const ir::Block& body, const analysis::TripEstimates& estimates, ir::Formula& formula,
                 Members members);

    /// A counted loop as a team would share it, or the reason why none can.
    std::variant<SharedLoop, std::string> examine(const ir::Statement& loop) const;

private:
    std::string find_independence(ir::Statement loop, const std::vector<ir::VariablePtr>& carried,
                                  SharedLoop& shared) const;
    std::string separate_trips(const ir::Statement& loop, SharedLoop& shared) const;
    std::optional<ir::StepIndex> room_between_trips(const ir::Statement& loop,
                                                    const analysis::Stripe& stripe) const;

    const analysis::TripEstimates& estimates_;
    ir::Formula& formula_;
    Members members_;
    analysis::Scopes scopes_;
    analysis::Expansions definitions_;
};

}  // namespace clary::passes
