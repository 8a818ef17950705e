// On a GPU, a team is a run of work-items in a group. Its size is a number of the launch.
#include <fmt/format.h>

#include <bit>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/passes/schedule/teams.hpp"
#include "transpiler/passes/simplify/collectives.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/teams/team_barriers.hpp"
#include "transpiler/passes/teams/team_loop.hpp"
#include "transpiler/passes/widen/merge_accesses.hpp"
#include "transpiler/passes/widen/replicate.hpp"

namespace clary::passes {
namespace {
namespace gpu_team {

using namespace ir;
using namespace limits::teams;

ExprPtr exact(Op op, const ExprPtr& a, const ExprPtr& b) {
    return binary(op, a, b, true);
}

/// The size that a team would best have, before it is made a power of two.
StepIndex wanted_size(const Scheduling& scheduling, TeamPlan& plan, TeamForm form) {
    Formula& formula = plan.proved.formula;
    if (!scheduling.fixed.family.empty()) return formula.constant(std::max(scheduling.fixed.size, smallest));
    const auto trips_over = [&](int each) { return formula.divide(plan.trips, formula.constant(each)); };
    const auto if_trips = [&](int fewest, StepIndex size) {
        return formula.multiply(size, formula.at_most(formula.constant(fewest), plan.trips));
    };
    const StepIndex room =
        formula.multiply(formula.number(StepOp::ComputeUnits), formula.constant(items_per_unit));
    const StepIndex filling = if_trips(
        fewest_trips_of_few, formula.minimum(formula.divide(room, plan.points), trips_over(trips_at_once)));
    if (form == TeamForm::Outer) {
        // The usual form would give a member to each `trips_at_once` inner trips.
        const StepIndex inner = formula.divide(plan.inner_trips, formula.constant(trips_at_once));
        return formula.multiply(
            filling, formula.at_most(formula.multiply(inner, formula.constant(smallest)), filling));
    }
    if (!plan.coalesces) return filling;
    const bool only_streams = std::ranges::all_of(plan.loops.by_counter, [](const auto& loop) {
        return loop.second.stripes.empty() && loop.second.gathers == 0;
    });
    const int fewest = has_shared_updates(scheduling) ? trips_for_an_atomic
                       : !only_streams                ? fewest_trips
                       : form == TeamForm::Aligned    ? fewest_aligned_loads
                                                      : fewest_loads;
    const StepIndex coalescing = formula.minimum(
        formula.maximum(trips_over(trips_per_member), formula.constant(smallest)), plan.share);
    return formula.maximum(filling, if_trips(fewest, coalescing));
}

/// Whether a trip waits for memory, and leaves registers for several at once.
bool is_quick(const Statement& loop) {
    return size_of(loop.body) < largest_repeated_trip && !any_statement(loop.body, is_loop);
}

/// Whether each member can take whole runs of trips, and reach each run's elements with one access.
bool can_align(const Statement& loop, const SharedLoop& shared) {
    return is_value(shared.is_safe, 1) && shared.gathers == 0 && is_value(loop.step(), 1) &&
           is_constant(loop.start()) && loop.start()->integer % trips_at_once == 0 && is_quick(loop);
}

class TeamWriter {
public:
    TeamWriter(TeamPlan& plan, StepIndex wanted, bool aligns)
        : plan_(plan), formula_(plan.proved.formula), aligns_(aligns) {
        StepIndex log = formula_.constant(0), size = formula_.constant(1);
        for (int power = 2; power <= group; power *= 2) {
            const StepIndex doubles = formula_.at_most(formula_.constant(power), wanted);
            log = formula_.add(log, doubles);
            size = formula_.multiply(size, formula_.add(doubles, formula_.constant(1)));
        }
        items = formula_.multiply(
            formula_.divide_up(formula_.multiply(plan.points, size), formula_.constant(group)),
            formula_.constant(group));
        plan.proved.precondition.require_nonnegative(formula_.subtract(formula_.constant(INT32_MAX), items));
        const ExprPtr item = let(start_, "item", cast(int32, query(Query::GlobalId, 0)));
        size_ = let(start_, "team_size", narrow("members", size));
        member_ =
            let(start_, "member", binary(Op::BitAnd, item, exact(Op::Subtract, size_, constant(int32, 1))));
        point_ = let(start_, "point", exact(Op::ShiftRight, item, narrow("log_members", log)));
        is_leader = let(start_, "is_leader", binary(Op::Equal, member_, constant(int32, 0)));
        is_active = let(start_, "is_active", binary(Op::Less, point_, narrow("points", plan.points)));
    }

    void share_loops(Block& body) const {
        plan_.loops.replace(body, [&](Statement loop, const SharedLoop& shared, Block& out) {
            share(std::move(loop), shared, out);
        });
    }

    /// Teams take the points in order, whatever the shape of the grid.
    void place(Block& body, const ScheduleChoice& choice) const {
        Block out = start_;
        std::array<ExprPtr, 3> ids, sizes;
        ExprPtr rest = point_;
        for (int dimension = 0; dimension < 3; ++dimension) {
            const int axis = choice.axes[dimension];
            const bool is_used = dimension < choice.rank;
            sizes[axis] =
                launch_value(formula_, fmt::format("size{}", axis),
                             is_used ? formula_.number(StepOp::GridSize, axis) : formula_.constant(1));
            ExprPtr id = is_used ? rest : constant(int32, 0);
            if (dimension + 1 < choice.rank) {
                rest = let(out, "rest", binary(Op::Divide, id, cast(int32, sizes[axis])));
                id = exact(Op::Subtract, id, exact(Op::Multiply, rest, cast(int32, sizes[axis])));
            }
            ids[axis] = let(out, fmt::format("id{}", axis), cast(int64, id));
        }
        transform(body, [&](const ExprPtr& expr) {
            const auto axis = static_cast<std::size_t>(expr->integer);
            return expr->op == Op::GridId ? ids[axis] : expr->op == Op::GridSize ? sizes[axis] : expr;
        });
        append(out, std::move(body));
        body = std::move(out);
    }

    StepIndex items = 0;
    ExprPtr is_leader;
    ExprPtr is_active;

private:
    ExprPtr narrow(const std::string& name, StepIndex step) const {
        return cast(int32, launch_value(formula_, name, step));
    }
    static ExprPtr lane() {
        return make({.op = Op::Cast, .no_overflow = true, .type = int32, .args = {lane_id()}});
    }

    Statement in_runs(const TeamLoop& team) const {
        const VariablePtr run = variable("run", int32);
        const ExprPtr length = constant(int32, trips_at_once);
        Block pass;
        append(pass,
               team.trip(let(pass, "trip", exact(Op::Add, exact(Op::Multiply, read(run), length), lane()))));
        return count(run, member_, binary(Op::Divide, team.trips, length), size_, std::move(pass));
    }

    /// A member has several loads under way at once. Past the end, it repeats a trip of its own.
    Statement in_turns(const TeamLoop& team, int lanes) const {
        const VariablePtr first = variable("first_trip", int32);
        Block pass;
        if (lanes == 1) {
            pass = team.trip(read(first));
        } else {
            const ExprPtr next = let(pass, "next_trip",
                                     exact(Op::Add, read(first), exact(Op::Multiply, lane(), size_))),
                          is_new = let(pass, "is_new", binary(Op::Less, next, team.trips));
            append(pass, team.trip(let(pass, "trip", select(is_new, next, read(first))), is_new));
        }
        return count(first, member_, team.trips, exact(Op::Multiply, size_, constant(int32, lanes)),
                     std::move(pass));
    }

    /// For a loop that fails its test. Where the order of its trips matters, the leader makes them all.
    Statement with_checks(const SharedLoop& shared, const TeamLoop& team) const {
        const bool is_dealt = shared.keeps_its_deal();
        const VariablePtr trip = variable("trip", uint64);
        Statement trips =
            count(trip, is_dealt ? cast(uint64, member_) : constant(uint64, 0), team.all_trips,
                  is_dealt ? cast(uint64, size_) : constant(uint64, 1), team.checked_trip(read(trip)));
        trips.rarely_repeats = true;
        const ExprPtr is_first_lane = binary(Op::Equal, lane_id(), index_constant(0));
        return branch(both(is_first_lane, both(negation(team.is_safe), is_dealt ? truth(true) : is_leader)),
                      block_of(std::move(trips)));
    }

    void share(Statement loop, const SharedLoop& shared, Block& out) const {
        const int lanes = is_quick(loop) ? trips_at_once : 1;
        plan_.remarks.push_back(is_shared(loop.location));
        const TeamLoop team(loop, shared, Members::WorkItems, out);
        Block code = team.start();
        code.push_back(aligns_ ? in_runs(team) : in_turns(team, lanes));
        if (!is_value(team.is_safe, 1)) code.push_back(with_checks(shared, team));
        append(code, team.merge());
        replicate(code, lane_axis, lanes);
        drop_lane_id(code);
        for (Statement& statement : code) {
            if (statement.kind == StatementKind::Collective) statement.args.push_back(cast(int64, size_));
        }
        append(out, std::move(code));
        loop.rarely_repeats = true;
        if (team.is_spoilt) out.push_back(branch(team.is_spoilt, {loop}));
    }

    TeamPlan& plan_;
    Formula& formula_;
    bool aligns_;
    Block start_;
    ExprPtr size_;
    ExprPtr member_;
    ExprPtr point_;
};

/// Requires what wide accesses need, unless the plan's loops do not suit them.
bool require_whole_runs(TeamPlan& plan) {
    Formula& formula = plan.proved.formula;
    return !any_statement(plan.proved.hot, [&](const Statement& loop) {
        const SharedLoop* shared = plan.loops.find(loop);
        if (shared == nullptr) return false;
        if (!shared->exact_trips || !can_align(loop, *shared)) return true;
        const StepIndex length = formula.constant(trips_at_once);
        plan.proved.precondition.require_nonnegative(formula.subtract(
            formula.multiply(formula.divide(*shared->exact_trips, length), length), *shared->exact_trips));
        return false;
    });
}

}  // namespace gpu_team
}  // namespace

std::optional<Variant> build_gpu_teams(Scheduling& scheduling, TeamForm form, const Inspector& inspector) {
    using namespace gpu_team;
    const bool aligns = form == TeamForm::Aligned;
    std::optional<TeamPlan> plan = plan_teams(scheduling, form, inspector);
    if (!plan || (aligns && (!plan->coalesces || scheduling.has("tiled") || !require_whole_runs(*plan))))
        return std::nullopt;
    Formula& formula = plan->proved.formula;
    Precondition& precondition = plan->proved.precondition;
    const StepIndex wanted = wanted_size(scheduling, *plan, form);
    precondition.require_nonnegative(formula.subtract(wanted, formula.constant(smallest)));
    precondition.require_one(formula, formula.number(StepOp::Disjoint));

    const TeamWriter writer(*plan, wanted, aligns);
    Block body = plan->proved.hot;
    if (const std::string reason = order_members(body, plan->loops, writer.is_leader); !reason.empty())
        return decline_team(scheduling, *plan, form, reason);
    // `restrict` would let a driver move a load across a barrier.
    const bool has_barriers = contains(body, StatementKind::Barrier);
    writer.share_loops(body);
    remove_dead_code(body);
    const std::size_t access_bytes =
        aligns ? merge_accesses(body, {}, limits::gpu::access_bytes, formula, precondition) : 0;
    if (aligns && access_bytes == 0) return std::nullopt;
    if (!is_affordable(*plan, body))
        return decline_team(scheduling, *plan, form, "the code would take too long to build");
    if (const std::string reason = keep_group_in_step(body, writer.is_active); !reason.empty())
        return decline_team(scheduling, *plan, form, reason);
    writer.place(body, scheduling.choice);
    inspector.run("remove-dead-code", remove_dead_code, body);
    inspector.run("lower-collectives", lower_collectives, body, GroupFacts{manifest::DeviceKind::Gpu, group});
    transform(body, [](const ExprPtr& expr) {
        return expr->op == Op::Query && expr->query == Query::LocalSize ? index_constant(group) : expr;
    });

    const StepIndex one = formula.constant(1), group_step = formula.constant(group);
    Variant variant = team_variant(scheduling, *plan, form);
    variant.body = std::move(body);
    variant.items = {writer.items, one, one};
    variant.group = {group_step, one, one};
    variant.needs_group = true;
    variant.restrict_pointers = !has_barriers;
    variant.schedule =
        fmt::format("teams of {} work-items share the loops of each point{}; groups of {}",
                    formula[wanted].op == StepOp::Constant
                        ? std::to_string(std::bit_floor(std::min<std::uint64_t>(formula[wanted].a, group)))
                        : fmt::format("{} to {}", smallest, group),
                    aligns ? fmt::format(", with {}-byte accesses", access_bytes) : "", group);
    return variant;
}

}  // namespace clary::passes
