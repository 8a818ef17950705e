// On a CPU, a team is the lanes of a vector, which run along the loop.
#include <fmt/format.h>

#include <bit>

#include "transpiler/analysis/build_cost.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/passes/ranges/loop_checks.hpp"
#include "transpiler/passes/schedule/teams.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/teams/team_loop.hpp"
#include "transpiler/passes/widen/narrow_integers.hpp"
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

/// In vectors, the last pass moves back to end with the loop. It is written out only where that costs little.
enum class LastPass : std::uint8_t { None, InLoop, Apart };

class LaneWriter {
public:
    LaneWriter(const TeamPlan& plan, int lanes) : plan_(plan), lanes_(lanes) {}

    Block write() {
        Block body = plan_.proved.hot;
        plan_.loops.replace(body, [&](Statement loop, const SharedLoop& shared, Block& out) {
            share(std::move(loop), shared, out);
        });
        return body;
    }

    bool has_vectors = false;
    bool has_partial_sums = false;

private:
    /// The trips from `start`, of which those before `first_new` have been made already.
    static Block pass_at(const TeamLoop& team, const ExprPtr& start, const ExprPtr& first_new = nullptr) {
        const ExprPtr lane = make({.op = Op::Cast, .no_overflow = true, .type = int32, .args = {lane_id()}});
        Block pass;
        const ExprPtr trip = let(pass, "trip", binary(Op::Add, start, lane, true));
        append(pass,
               team.trip(trip, first_new ? let(pass, "is_new", binary(Op::GreaterEqual, trip, first_new))
                                         : nullptr));
        return pass;
    }

    static Block passes_of(const TeamLoop& team, const ExprPtr& covered, int lanes, LastPass last_pass) {
        const VariablePtr first = variable("first_trip", int32);
        const ExprPtr zero = constant(int32, 0), width = constant(int32, lanes),
                      last = binary(Op::Subtract, covered, width, true);
        Block code = team.start();
        if (last_pass == LastPass::InLoop) {
            code.push_back(count(first, zero, covered, width,
                                 pass_at(team, binary(Op::Minimum, read(first), last), read(first))));
        } else {
            const ExprPtr whole = let(code, "whole", binary(Op::BitAnd, covered, constant(int32, -lanes)));
            code.push_back(count(first, zero, whole, width, pass_at(team, read(first))));
            if (last_pass == LastPass::Apart)
                code.push_back(branch(binary(Op::Less, whole, covered), pass_at(team, last, whole)));
        }
        append(code, team.merge());
        return code;
    }

    void share(Statement loop, const SharedLoop& shared, Block& out) {
        const Statement as_written = loop;
        Block before;
        const TeamLoop team(loop, shared, Members::Lanes, before);
        const VariablePtr covered = variable("covered", int32);
        Block passes =
            passes_of(team, read(covered), lanes_,
                      analysis::build_cost(shared.unchecked.body) < largest_copied_pass ? LastPass::Apart
                                                                                        : LastPass::InLoop);
        if (suits_vectors(shared) && can_vectorize(passes, lane_axis)) {
            before.push_back(assign(covered, select(binary(Op::Less, team.trips, constant(int32, lanes_)),
                                                    constant(int32, 0), team.trips)));
            vectorize(passes, lane_axis, lanes_);
            has_vectors = true;
        } else if (shared.stripes.empty() && !shared.reductions.is_empty() &&
                   size_of(loop.body) < limits::small_body && !contains(loop.body, StatementKind::If)) {
            before.push_back(assign(covered, binary(Op::BitAnd, team.trips, constant(int32, -scalar_lanes))));
            passes = passes_of(team, read(covered), scalar_lanes, LastPass::None);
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
StepIndex gains(const Scheduling& scheduling, TeamPlan& plan, int lanes) {
    Formula& formula = plan.proved.formula;
    const auto over = [&](StepIndex step, int least) {
        return formula.subtract(step, formula.constant(least));
    };
    const StepIndex room =
        formula.multiply(formula.number(StepOp::ComputeUnits), formula.constant(few_points_per_core));
    const StepIndex few =
        formula.minimum(formula.subtract(room, plan.points), over(plan.trips, fewest_trips_of_few));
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
    if (writer.has_vectors)
        inspector.run("narrow-integers", narrow_integers, mapping.edge, Narrowing::Vectors, scheduling.kernel,
                      formula, precondition);
    if (scheduling.fixed.family.empty())
        precondition.require_nonnegative(gains(scheduling, *plan, std::max(lanes, fewest_trips)));
    const bool stores = std::ranges::any_of(plan->loops.by_counter,
                                            [](const auto& loop) { return !loop.second.stripes.empty(); });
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
