// The parts from which a shared loop is put together, for the lanes of a CPU or the work-items of a GPU.
#pragma once

#include "transpiler/passes/teams/shared_loop.hpp"

namespace clary::passes {

/// The trips of a loop with a known direction, as a uint64. The start and the step get names in `out`.
ir::ExprPtr count_trips(ir::Statement& loop, ir::Block& out);
/// The counter after so many trips.
ir::ExprPtr counter_at(const ir::Statement& loop, const ir::ExprPtr& trips);

/// Each member makes some of the trips, in order, on variables of its own. Trips are numbered in int32.
class TeamLoop {
public:
    /// Adds what has to be known before the loop to `out`. Both must outlive it.
    TeamLoop(ir::Statement& loop, const SharedLoop& shared, Members members, ir::Block& out);

    /// Gives a member's variables their first values.
    ir::Block start() const;
    /// One trip without the hoisted checks. Where `is_new` fails, the trip has been made before, and changes
    /// nothing.
    ir::Block trip(const ir::ExprPtr& number, const ir::ExprPtr& is_new = nullptr) const;
    /// The loop's own body, for a launch that fails its test, which lanes leave to the loop as written. Picks
    /// are right only if one member makes all such trips.
    ir::Block checked_trip(const ir::ExprPtr& number) const;
    /// Combines the members' variables by collectives, and gives the loop's own the results unless
    /// `is_spoilt`.
    ir::Block merge() const;

    ir::ExprPtr all_trips;  ///< A uint64.
    ir::ExprPtr is_safe;    ///< Whether the team may make them.
    ir::ExprPtr trips;      ///< An int32, which is zero if it may not.
    /// Null, or after the merge whether a nan was met that only the loop as written gets right.
    ir::ExprPtr is_spoilt;

private:
    struct Ranked {
        const analysis::Pick* pick;
        /// The trip that gave each variable its value: for the key, and for the copies on the way to it.
        std::unordered_map<const ir::Variable*, ir::VariablePtr> ranks;
        std::vector<ir::VariablePtr> ranks_in_order;

        const ir::VariablePtr& deciding() const { return pick->key ? pick->key : pick->payloads.front(); }
        const ir::VariablePtr& rank() const { return ranks.at(deciding().get()); }
    };

    ir::ExprPtr own(const ir::VariablePtr& variable) const { return own_.at(variable.get()); }
    /// What a member accumulates for a fold.
    ir::VariablePtr part_of(const ir::VariablePtr& total) const;
    void find_copies(Ranked& ranked) const;
    ir::Block with_ranks(ir::Block body, const ir::ExprPtr& rank) const;
    ir::Block body_at(const ir::Block& body, const ir::ExprPtr& counter, const ir::ExprPtr& rank) const;
    void merge_pick(const Ranked& ranked, std::array<ir::Block, 3>& rounds, ir::Block& results) const;

    const ir::Statement& loop_;
    const SharedLoop& shared_;
    bool is_in_lanes_;
    ir::Substitution own_;
    /// Counts and sums of bytes are kept in 32 bits, so that a vector holds more of them.
    std::unordered_map<const ir::Variable*, ir::VariablePtr> counts_;
    std::vector<Ranked> picks_;
    ir::VariablePtr met_nan_;
};

}  // namespace clary::passes
