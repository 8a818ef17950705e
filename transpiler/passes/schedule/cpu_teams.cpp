// On a CPU, a team is the lanes of a vector, which run along the loop.
#include <fmt/format.h>

#include <bit>

#include "transpiler/analysis/build_cost.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/builtins.hpp"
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

constexpr const char* scattered = "its loads are scattered, so vectors would not help";

/// Lanes are filled one at a time where loads gather, so there must be arithmetic to make up for it.
bool suits_vectors(const SharedLoop& shared) {
    int arithmetic = 0;
    for_each_expr(shared.unchecked.body, [&](const ExprPtr& expr) {
        if (!expr->type.is_float() || expr->args.empty() || expr->op == Op::Load) return;
        arithmetic += expr->op == Op::Divide || expr->op == Op::Map ? arithmetic_per_gather : 1;
    });
    return arithmetic >= arithmetic_per_gather * shared.gathers;
}

/// No vector can load elements of under 32 bits in some of its lanes only.
bool masks_narrow_loads(const SharedLoop& shared) {
    const auto is_narrow = [](const Expr& expr) {
        return expr.op == Op::Load && expr.pointer()->type.pointee().bits() < 32;
    };
    return any_statement(shared.unchecked.body, [&](const Statement& statement) {
        return statement.kind == StatementKind::If &&
               (any_expr(statement.body, is_narrow) || any_expr(statement.otherwise, is_narrow));
    });
}

/// Whether the loop has no gather, check, float16 or costly function.
bool is_light(const SharedLoop& shared) {
    const Block& body = shared.unchecked.body;
    return shared.gathers == 0 && !contains(body, StatementKind::Check) &&
           !any_expr(body, [](const Expr& expr) {
               return (expr.op == Op::Load && expr.pointer()->type.scalar == Scalar::Float16) ||
                      expr.op == Op::Call || expr.op == Op::Support ||
                      (expr.op == Op::Map && !expr.builtin->has(trait::cheap));
           });
}

/// A driver vectorises such a loop as it stands, since no float has to change its order.
bool suits_driver(const SharedLoop& shared) {
    return is_light(shared) && shared.reductions.picks.empty() &&
           !any_statement(shared.unchecked.body, is_loop) &&
           std::ranges::none_of(shared.reductions.folds,
                                [](const analysis::Fold& fold) { return fold.variable->type.is_float(); });
}

/// Below this many trips, lanes across neighbouring points do better, since they need no merging.
int fewest_trips_for(const SharedLoop& shared) {
    const std::vector<analysis::Pick>& picks = shared.reductions.picks;
    if (!is_light(shared) || suits_driver(shared) || !shared.stripes.empty() ||
        std::ranges::any_of(picks, [](const analysis::Pick& pick) { return !pick.payloads.empty(); }))
        return fewest_trips;
    return picks.empty() ? fewest_light_sums : fewest_light_extremes;
}

/// In vectors, the last pass moves back to end with the loop. It is written out only where that costs little.
enum class LastPass : std::uint8_t { None, InLoop, Apart };

class LaneWriter {
public:
    LaneWriter(TeamPlan& plan, int lanes) : plan_(plan), lanes_(lanes) {}

    Block write() {
        Block body = plan_.proved.hot;
        plan_.loops.replace(body, [&](Statement loop, const SharedLoop& shared, Block& out) {
            share(std::move(loop), shared, out);
        });
        return body;
    }

    bool has_vectors = false;
    bool has_partial_sums = false;
    bool has_loops_for_driver = false;  ///< Lanes across points would take that away.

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
        // A driver would keep these in lanes that are wider than they need.
        const auto is_narrow = [](const analysis::Fold& fold) {
            return fold.reach > 0 || fold.variable->type.is_bool();
        };
        const bool is_for_driver =
            masks_narrow_loads(shared) ||
            (suits_driver(shared) && std::ranges::none_of(shared.reductions.folds, is_narrow));
        Block before;
        const TeamLoop team(loop, shared, Members::Lanes, before);
        const bool is_done = !is_for_driver && (in_vectors(team, shared, as_written, before) ||
                                                in_scalars(team, shared, loop, before));
        append(out, is_done ? std::move(before) : in_order(as_written));
        has_loops_for_driver = has_loops_for_driver || is_for_driver;
        plan_.remarks.push_back(
            is_done         ? is_shared(loop.location)
            : is_for_driver ? Remark{loop.location, "the loop is left to the driver, which vectorises it"}
                            : not_shared(loop.location, scattered));
    }

    bool in_vectors(const TeamLoop& team, const SharedLoop& shared, Statement as_written, Block& out) {
        const bool is_small = analysis::build_cost(shared.unchecked.body) < largest_copied_pass;
        Block passes = passes_of(team, team.trips, lanes_, is_small ? LastPass::Apart : LastPass::InLoop);
        if (!suits_vectors(shared) || !can_vectorize(passes, lane_axis)) return false;
        vectorize(passes, lane_axis, lanes_);
        const VariablePtr is_done = variable("is_done", boolean);
        out.push_back(assign(is_done, binary(Op::GreaterEqual, team.trips, constant(int32, lanes_))));
        if (team.is_spoilt) passes.push_back(assign(is_done, negation(team.is_spoilt)));
        out.push_back(branch(read(is_done), finished(std::move(passes))));
        as_written.rarely_repeats = !suits_driver(shared);
        out.push_back(branch(negation(read(is_done)), in_order(as_written)));
        return has_vectors = true;
    }

    bool in_scalars(const TeamLoop& team, const SharedLoop& shared, Statement rest, Block& out) {
        if (!shared.stripes.empty() || shared.reductions.is_empty() ||
            size_of(rest.body) >= limits::small_body || contains(rest.body, StatementKind::If))
            return false;
        const ExprPtr covered =
            let(out, "covered", binary(Op::BitAnd, team.trips, constant(int32, -scalar_lanes)));
        Block passes = passes_of(team, covered, scalar_lanes, LastPass::None);
        branch_on_bad_indices(passes);
        replicate(passes, lane_axis, scalar_lanes);
        append(out, finished(std::move(passes)));
        const ExprPtr done =
            team.is_spoilt ? let(out, "done", select(team.is_spoilt, constant(int32, 0), covered)) : covered;
        rest.start() = counter_at(rest, done);
        rest.rarely_repeats = true;
        out.push_back(branch(binary(Op::Less, cast(uint64, done), team.all_trips), in_order(rest)));
        return has_partial_sums = true;
    }

    /// The lanes are the whole team, so their collectives have nothing left to combine.
    static Block finished(Block passes) {
        drop_lane_id(passes);
        for (Statement& statement : passes) {
            if (statement.kind == StatementKind::Collective)
                statement = assign(statement.target(), statement.value());
        }
        return passes;
    }

    static Block in_order(const Statement& loop) {
        Block block{loop}, hoisted;
        version_loops(block, hoisted);
        branch_on_bad_indices(block);
        return block;
    }

    TeamPlan& plan_;
    int lanes_;
};

/// The step that is not negative for the launches that gain.
StepIndex gains(const Scheduling& scheduling, TeamPlan& plan, int least_trips) {
    Formula& formula = plan.proved.formula;
    const auto over = [&](StepIndex step, int least) {
        return formula.subtract(step, formula.constant(least));
    };
    const StepIndex room =
        formula.multiply(formula.number(StepOp::ComputeUnits), formula.constant(few_points_per_core));
    const StepIndex few =
        formula.minimum(formula.subtract(room, plan.points), over(plan.trips, fewest_trips_of_few));
    if (!plan.coalesces) return few;
    int fewest = fewest_light_extremes;
    for (const auto& [counter, shared] : plan.loops.by_counter)
        fewest = std::min(fewest, fewest_trips_for(shared));
    fewest = std::max(fewest, has_shared_updates(scheduling) ? trips_for_an_atomic : least_trips);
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
    const bool has_teams = writer.has_vectors || writer.has_partial_sums;
    if (!has_teams && !writer.has_loops_for_driver) return decline_team(scheduling, *plan, form, scattered);
    if (!is_affordable(*plan, mapping.edge))
        return decline_team(scheduling, *plan, form, "the code would take too long to build");

    if (!writer.has_vectors) lanes = scalar_lanes;
    Precondition& precondition = plan->proved.precondition;
    Formula& formula = plan->proved.formula;
    if (writer.has_vectors)
        inspector.run("narrow-integers", narrow_integers, mapping.edge, Narrowing::Vectors, scheduling.kernel,
                      formula, precondition);
    if (scheduling.fixed.family.empty())
        precondition.require_nonnegative(
            gains(scheduling, *plan, writer.has_partial_sums ? fewest_scalar_trips : lanes));
    const bool stores = std::ranges::any_of(plan->loops.by_counter,
                                            [](const auto& loop) { return !loop.second.stripes.empty(); });
    if (stores) precondition.require_one(formula, formula.number(StepOp::Disjoint));
    Variant variant = team_variant(scheduling, *plan, form);
    variant.restrict_pointers = stores;
    variant.schedule = fmt::format("long runs along axis {}; one point at a time", variant.axes[0]);
    if (has_teams)
        variant.schedule += fmt::format(", with teams of {} {} along its loops", lanes,
                                        writer.has_vectors ? "lanes" : "partial results");
    map_to_runs(variant, std::move(mapping));
    inspector.inspect("map-to-runs", variant.body);
    return variant;
}

}  // namespace clary::passes
