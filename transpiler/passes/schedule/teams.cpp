#include "transpiler/passes/schedule/teams.hpp"

#include "transpiler/analysis/build_cost.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/remarks.hpp"
#include "transpiler/passes/schedule/sharing.hpp"
#include "transpiler/passes/simplify/faults.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/simplify/promote_updates.hpp"
#include "transpiler/passes/teams/searches.hpp"
#include "transpiler/passes/widen/split_vectors.hpp"

namespace clary::passes {
namespace {
namespace team_plan {

using namespace ir;
using analysis::Pace;

/// A loop that could be shared, and the lines of the cache that its accesses would touch.
struct Candidate {
    const Statement* loop;
    SharedLoop shared;
    double in_team = 0;
    double in_points = 0;
};

double lines_of(const std::vector<Candidate>& candidates, double Candidate::*lines) {
    double total = 0;
    for (const Candidate& candidate : candidates) total += candidate.*lines;
    return total;
}

class Planner {
public:
    Planner(const Scheduling& scheduling, TeamPlan& plan)
        : plan_(plan),
          body_(plan.proved.hot),
          formula_(plan.proved.formula),
          estimates_(scheduling.kernel, body_, formula_),
          examiner_(
              body_, estimates_, formula_,
              scheduling.target.kind == manifest::DeviceKind::Cpu ? Members::Lanes : Members::WorkItems),
          across_(body_, grid_id(scheduling.choice.axes[0])),
          shares_tables_(scheduling.target.kind != manifest::DeviceKind::Cpu) {}

    std::vector<Candidate> choose(const Block& block, bool prefers_outer, double weight = 1) {
        std::vector<Candidate> chosen;
        for (const Statement& statement : block) {
            const double inner_weight =
                weight * (analysis::is_long_loop(statement) ? 1 << limits::log_trips : 1);
            std::vector<Candidate> inner = choose(statement.body, prefers_outer, inner_weight);
            for (Candidate& other : choose(statement.otherwise, prefers_outer, weight))
                inner.push_back(std::move(other));
            if (statement.kind == StatementKind::For && analysis::is_long_loop(statement)) {
                auto examined = examiner_.examine(statement);
                if (const std::string* reason = std::get_if<std::string>(&examined)) {
                    if (inner.empty()) refusals.push_back(not_shared(statement.location, *reason));
                } else {
                    Candidate outer{&statement, std::get<SharedLoop>(std::move(examined))};
                    count_lines(outer, statement.body,
                                analysis::Paces(statement.body, read(statement.target())), inner_weight,
                                false);
                    if (inner.empty() || prefers_outer ||
                        outer.in_team <= lines_of(inner, &Candidate::in_team))
                        inner = {std::move(outer)};
                }
            }
            for (Candidate& each : inner) chosen.push_back(std::move(each));
        }
        return chosen;
    }

    /// Makes these the plan's loops.
    void take(const std::vector<Candidate>& chosen) {
        plan_.loops.by_counter.clear();
        for (const Candidate& candidate : chosen)
            plan_.loops.by_counter[candidate.loop->target().get()] = candidate.shared;
        const StepIndex zero = formula_.constant(0), one = formula_.constant(1);
        runs_ = all_trips_ = inside_ = zero;
        const StepIndex outside = work_of(body_, one);
        plan_.points = estimates_.points();
        plan_.trips = formula_.divide(all_trips_, formula_.maximum(runs_, one));
        plan_.share = formula_.divide(inside_, formula_.maximum(outside, one));
    }

    std::vector<Remark> refusals;

private:
    void count_lines(Candidate& candidate, const Block& block, const analysis::Paces& along, double weight,
                     bool is_nested) const {
        for (const Statement& statement : block) {
            analysis::for_each_access(statement, [&](const Access& access, const Type& /*type*/,
                                                     bool /*writes*/) {
                const Pace pace = along.of(access);
                // The driver takes a load that never moves out of the loop.
                if (pace == Pace::Still && !is_nested) return;
                candidate.shared.gathers += pace == Pace::Far ? 1 : 0;
                const auto lines = [](Pace of) { return limits::teams::lines_by_pace[static_cast<int>(of)]; };
                const Pace across = across_.of(access);
                const bool is_table = shares_tables_ && across == Pace::Still && pace == Pace::Far;
                candidate.in_team += weight * (is_table ? limits::teams::lines_of_a_table : lines(pace));
                candidate.in_points += weight * lines(across);
            });
            const bool is_long = analysis::is_long_loop(statement);
            for (const Block* inner : {&statement.body, &statement.otherwise})
                count_lines(candidate, *inner, along, is_long ? weight * (1 << limits::log_trips) : weight,
                            is_nested || is_long);
        }
    }

    /// The work of the block outside shared loops, in IR nodes, if it runs `repeats` times.
    StepIndex work_of(const Block& block, StepIndex repeats) {
        std::size_t straight = 0;
        StepIndex nested = formula_.constant(0);
        for (const Statement& statement : block) {
            straight += analysis::build_cost({{.kind = statement.kind, .args = statement.args}});
            const bool shares = plan_.loops.find(statement) != nullptr;
            StepIndex inner = repeats;
            if (is_loop(statement)) {
                inner = formula_.multiply(repeats, estimates_.likely_trips(statement).value_or(
                                                       formula_.constant(limits::teams::unknown_trips)));
            }
            const StepIndex work =
                formula_.add(work_of(statement.body, inner), work_of(statement.otherwise, inner));
            if (shares) {
                runs_ = formula_.add(runs_, repeats);
                all_trips_ = formula_.add(all_trips_, inner);
            }
            StepIndex& total = shares ? inside_ : nested;
            total = formula_.add(total, work);
        }
        return formula_.add(
            nested, formula_.multiply(repeats, formula_.constant(static_cast<std::int64_t>(straight))));
    }

    TeamPlan& plan_;
    const Block& body_;
    Formula& formula_;
    analysis::TripEstimates estimates_;
    LoopExaminer examiner_;
    analysis::Paces across_;
    bool shares_tables_;
    // Over all the shared loops.
    StepIndex runs_ = 0;
    StepIndex all_trips_ = 0;
    StepIndex inside_ = 0;
};

/// The code of any point, in scalars. There are few points for each work-item, so edges need none of their
/// own.
Proved prove_for_teams(const Scheduling& scheduling, const Inspector& inspector) {
    Proved proved = prove(scheduling.kernel, scheduling.target, false, inspector);
    if (const VariableSet arrays = promote_updates(proved.hot); !arrays.empty())
        proved.precondition.require_one(proved.formula, overlap_no_other(arrays, proved.formula));
    // A short loop around a long one is left alone.
    for_each_block(proved.hot, [](Block& block) {
        for (Statement& loop : block) {
            if (analysis::is_long_loop(loop) && !any_statement(loop.body, analysis::is_long_loop))
                unroll_short_loops(loop.body, all_levels);
        }
    });
    inspector.run("keep-best-elements", keep_best_elements, proved.hot, proved.formula);
    inspector.run("peel-first-trips", peel_first_trips, proved.hot);
    inspector.run("split-vectors", split_vectors, proved.hot);
    inspector.run("finish-checks", finish_checks, proved.hot);
    clean(proved.hot, inspector);
    return proved;
}

}  // namespace team_plan
}  // namespace

std::optional<TeamPlan> plan_teams(Scheduling& scheduling, TeamForm form, const Inspector& inspector) {
    using namespace team_plan;
    if (scheduling.kernel.keeps_order) return std::nullopt;
    const auto is_nest = [](const Statement& loop) {
        return analysis::is_long_loop(loop) && any_statement(loop.body, analysis::is_long_loop);
    };
    if (form == TeamForm::Outer &&
        (!scheduling.fixed.family.empty() || !any_statement(scheduling.kernel.function.body, is_nest)))
        return std::nullopt;
    TeamPlan plan{prove_for_teams(scheduling, inspector)};
    Planner planner(scheduling, plan);
    std::vector<Candidate> chosen = planner.choose(plan.proved.hot, false);
    if (chosen.empty()) {
        if (form == TeamForm::Usual)
            scheduling.declined.insert(scheduling.declined.end(), planner.refusals.begin(),
                                       planner.refusals.end());
        return std::nullopt;
    }
    planner.take(chosen);
    if (form == TeamForm::Outer) {
        const std::vector<Candidate> usual = std::exchange(chosen, planner.choose(plan.proved.hot, true));
        if (std::ranges::equal(chosen, usual, {}, &Candidate::loop, &Candidate::loop)) return std::nullopt;
        plan.inner_trips = plan.trips;
        planner.take(chosen);
    }
    plan.location = chosen.front().loop->location;
    plan.coalesces = lines_of(chosen, &Candidate::in_team) < lines_of(chosen, &Candidate::in_points);
    plan.remarks = remark_on_checks(scheduling.kernel, plan.proved.hot, {},
                                    "its range cannot be worked out from the launch's numbers");
    remark_on_updates(scheduling.kernel, false, plan.remarks);
    for (const Candidate& candidate : chosen) {
        for (const StepIndex need : candidate.shared.needs)
            plan.proved.precondition.require_nonnegative(need);
    }
    if (form != TeamForm::Outer)
        plan.remarks.insert(plan.remarks.end(), planner.refusals.begin(), planner.refusals.end());
    return plan;
}

Remark is_shared(const base::Location& loop) {
    return {loop, "the loop is shared by a team"};
}

Remark not_shared(const base::Location& loop, const std::string& reason) {
    return {loop, "the loop is not shared by a team: " + reason};
}

std::nullopt_t decline_team(Scheduling& scheduling, const TeamPlan& plan, TeamForm form,
                            const std::string& reason) {
    if (form == TeamForm::Usual) scheduling.declined.push_back(not_shared(plan.location, reason));
    return std::nullopt;
}

bool is_affordable(const TeamPlan& plan, const ir::Block& body) {
    return analysis::build_cost(body) <=
           limits::spare_build_cost + limits::build_cost_factor * analysis::build_cost(plan.proved.hot);
}

Variant team_variant(Scheduling& scheduling, TeamPlan& plan, TeamForm form) {
    const ScheduleChoice& choice = scheduling.choice;
    ir::Formula& formula = plan.proved.formula;
    for (int dimension = choice.rank; dimension < 3; ++dimension) {
        plan.proved.precondition.require_nonnegative(formula.subtract(
            formula.constant(1), formula.number(ir::StepOp::GridSize, choice.axes[dimension])));
    }
    decline_team(scheduling, plan, form,
                 plan.coalesces ? "that takes a long loop, contiguous rows, and arrays that do not overlap"
                                : "neighbouring points already load neighbouring elements, so that takes few "
                                  "points and a long loop");
    const ir::StepIndex holds = plan.proved.precondition.step(formula);
    return {.remarks = plan.remarks,
            .formula = formula,
            .precondition = holds,
            .axes = choice.axes,
            .rank = choice.rank};
}

}  // namespace clary::passes
