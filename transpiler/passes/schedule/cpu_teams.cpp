// On a CPU, a team is the lanes of a vector, which run along the loop.
#include <fmt/format.h>

#include <bit>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/passes/ranges/loop_checks.hpp"
#include "transpiler/passes/schedule/team_loop.hpp"
#include "transpiler/passes/schedule/teams.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/widen/replicate.hpp"
#include "transpiler/passes/widen/vectorize.hpp"

namespace clary::passes {
namespace {
namespace cpu_team {

using namespace ir;
using namespace limits::teams;

/// Lanes are filled one at a time where loads gather, so there must be arithmetic to make up for it.
bool suits_vectors(const SharedLoop& shared) {
    int arithmetic = 0;
    for_each_expr(shared.unchecked.body, [&](const ExprPtr& expr) {
        if (!expr->type.is_float() || expr->args.empty() || expr->op == Op::Load) return;
        arithmetic += expr->op == Op::Divide || expr->op == Op::Map ? arithmetic_per_gather : 1;
    });
    return arithmetic >= arithmetic_per_gather * shared.gathers;
}

class LaneWriter {
public:
    LaneWriter(const TeamPlan& plan, int lanes) : plan_(plan), lanes_(lanes) {}

    Block write() {
        Block body = plan_.proved.hot;
        for_each_block(body, [&](Block& block) {
            Block out;
            for (Statement& statement : block) {
                const SharedLoop* shared = plan_.shared(statement);
                shared == nullptr ? out.push_back(std::move(statement))
                                  : share(std::move(statement), *shared, out);
            }
            block = std::move(out);
        });
        return body;
    }

    bool has_vectors = false;
    bool has_partial_sums = false;

private:
    /// In vectors, the last pass moves back to end with the loop. Scalars leave a few trips over.
    static Block passes_of(const TeamLoop& team, const ExprPtr& covered, int lanes, bool in_vectors) {
        const VariablePtr first = variable("first_trip", int32);
        const ExprPtr width = constant(int32, lanes);
        Block pass;
        const ExprPtr start =
            in_vectors ? binary(Op::Minimum, read(first), binary(Op::Subtract, covered, width, true))
                       : read(first);
        const ExprPtr lane = make({.op = Op::Cast, .no_overflow = true, .type = int32, .args = {lane_id()}});
        const ExprPtr trip = let(pass, "trip", binary(Op::Add, start, lane, true));
        const ExprPtr is_new =
            in_vectors ? let(pass, "is_new", binary(Op::GreaterEqual, trip, read(first))) : nullptr;
        append(pass, team.trip(trip, is_new));
        Block whole = team.start();
        whole.push_back(count(first, constant(int32, 0), covered, width, std::move(pass)));
        append(whole, team.merge());
        return whole;
    }

    void share(Statement loop, const SharedLoop& shared, Block& out) {
        const Statement as_written = loop;
        Block before;
        const TeamLoop team(loop, shared, before);
        const VariablePtr covered = variable("covered", int32);
        Block passes = passes_of(team, read(covered), lanes_, true);
        if (suits_vectors(shared) && can_vectorize(passes, lane_axis)) {
            before.push_back(assign(covered, select(binary(Op::Less, team.trips, constant(int32, lanes_)),
                                                    constant(int32, 0), team.trips)));
            vectorize(passes, lane_axis, lanes_);
            has_vectors = true;
        } else if (shared.stripes.empty() && !shared.reductions.is_empty() &&
                   size_of(loop.body) < limits::small_body) {
            before.push_back(assign(covered, binary(Op::BitAnd, team.trips, constant(int32, -scalar_lanes))));
            passes = passes_of(team, read(covered), scalar_lanes, false);
            branch_on_bad_indices(passes);
            replicate(passes, lane_axis, scalar_lanes);
            has_partial_sums = true;
        } else {
            return append(out, in_order(as_written));
        }
        drop_lane_id(passes);
        for (Statement& statement : passes) {
            if (statement.kind == StatementKind::Collective)
                statement = assign(statement.target(), statement.value());
        }
        const VariablePtr done = variable("done", int32);
        if (team.is_spoilt)
            passes.push_back(assign(done, select(team.is_spoilt, constant(int32, 0), read(done))));
        append(out, std::move(before));
        out.push_back(assign(done, read(covered)));
        out.push_back(branch(binary(Op::Greater, read(covered), constant(int32, 0)), std::move(passes)));
        loop.start() = counter_at(loop, read(done));
        loop.rarely_repeats = true;
        out.push_back(branch(binary(Op::Less, cast(uint64, read(done)), team.all_trips), in_order(loop)));
    }

    static Block in_order(const Statement& loop) {
        Block block{loop}, hoisted;
        version_loops(block, hoisted);
        branch_on_bad_indices(block);
        return block;
    }

    const TeamPlan& plan_;
    int lanes_;
};

/// The step that is not negative for the launches that gain.
StepIndex gains(const Scheduling& scheduling, TeamPlan& plan, TeamForm form, int lanes) {
    Formula& formula = plan.proved.formula;
    const auto over = [&](StepIndex step, int least) {
        return formula.subtract(step, formula.constant(least));
    };
    const StepIndex room =
        formula.multiply(formula.number(StepOp::ComputeUnits), formula.constant(few_points_per_core));
    const StepIndex few =
        formula.minimum(formula.subtract(room, plan.points), over(plan.trips, fewest_trips_of_few));
    if (form == TeamForm::Outer)
        return formula.minimum(few, formula.subtract(formula.constant(lanes - 1), plan.inner_trips));
    if (!plan.coalesces) return few;
    const int fewest = has_shared_updates(scheduling) ? trips_for_an_atomic : lanes;
    return formula.maximum(few,
                           formula.minimum(over(plan.trips, fewest), over(plan.share, least_share_in_lanes)));
}

}  // namespace cpu_team
}  // namespace

std::optional<Variant> build_cpu_teams(Scheduling& scheduling, TeamForm form, const Inspector& inspector) {
    using namespace cpu_team;
    std::optional<TeamPlan> plan = plan_teams(scheduling, form, inspector);
    if (!plan) return std::nullopt;
    const int fixed = std::min(scheduling.fixed.size, limits::most_lanes);
    int lanes =
        fixed > 1 ? static_cast<int>(std::bit_floor(static_cast<unsigned>(fixed))) : limits::most_lanes;
    LaneWriter writer(*plan, lanes);
    WorkMapping mapping{.box = plan->proved.box, .edge = writer.write(), .group = limits::cpu::group};
    inspector.run("remove-dead-code", remove_dead_code, mapping.edge);
    if (!writer.has_vectors && !writer.has_partial_sums)
        return decline_team(scheduling, *plan, form, "its accesses are scattered, so vectors would not help");
    if (!is_affordable(*plan, mapping.edge))
        return decline_team(scheduling, *plan, form, "the code would take too long to build");

    if (!writer.has_vectors) lanes = scalar_lanes;
    Precondition& precondition = plan->proved.precondition;
    Formula& formula = plan->proved.formula;
    if (scheduling.fixed.family.empty())
        precondition.require_nonnegative(
            gains(scheduling, *plan, form, std::max(lanes, fewest_scalar_trips)));
    const bool stores =
        std::ranges::any_of(plan->loops, [](const auto& loop) { return !loop.second.stripes.empty(); });
    if (stores) precondition.require_one(formula, formula.number(StepOp::Disjoint));
    Variant variant = team_variant(scheduling, *plan, form);
    variant.restrict_pointers = stores;
    variant.schedule =
        fmt::format("long runs along axis {}; one point at a time, with teams of {} {} along its loops",
                    variant.axes[0], lanes, writer.has_vectors ? "lanes" : "partial results");
    map_to_runs(variant, std::move(mapping));
    inspector.inspect("map-to-runs", variant.body);
    return variant;
}

}  // namespace clary::passes
