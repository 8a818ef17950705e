#include "transpiler/passes/schedule/family.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "transpiler/analysis/build_cost.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/ranges/deferred_checks.hpp"
#include "transpiler/passes/ranges/loop_checks.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/remarks.hpp"
#include "transpiler/passes/schedule/sharing.hpp"
#include "transpiler/passes/simplify/faults.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"
#include "transpiler/passes/widen/hoist_loads.hpp"
#include "transpiler/passes/widen/idle_points.hpp"
#include "transpiler/passes/widen/replicate.hpp"

namespace clary::passes {
namespace {

using namespace ir;

/// Without `restrict`, a store in a loop makes every trip load all its operands again.
bool stores_in_loop(const Block& body) {
    return any_statement(body, [](const Statement& loop) {
        return is_loop(loop) && any_statement(loop.body, [](const Statement& statement) {
                   return statement.kind == StatementKind::Store &&
                          statement.pointer()->type.space == Space::Global;
               });
    });
}

const Proved& proved_of(const Scheduling& scheduling) {
    if (!scheduling.proved)
        throw std::logic_error("a family that needs a proof applied to a kernel with none");
    return *scheduling.proved;
}

WorkMapping mapping_for(const Scheduling& scheduling, const Box& box) {
    const ScheduleChoice& choice = scheduling.choice;
    return {.box = box,
            .blocked = choice.transposes,
            .marches = choice.reaches_planes,
            .group = choice.group,
            .spreads = choice.has_long_loops && scheduling.fixed.group[0] == 0};
}

}  // namespace

bool Scheduling::has(std::string_view label) const {
    return std::ranges::any_of(variants, [&](const Variant& variant) { return variant.label == label; });
}

bool Scheduling::allows(std::string_view label) const {
    if (!chooses || !proved) return false;
    return fixed.family.empty() ? !fixes_tile(fixed) && fixed.group[0] == 0 : fixed.family == label;
}

Draft proved_draft(const Scheduling& scheduling, const ScheduleChoice& choice, const Inspector& inspector) {
    const Proved& proved = proved_of(scheduling);
    Draft draft{.variant = {.formula = proved.formula,
                            .axes = choice.axes,
                            .rank = choice.rank,
                            .tile = choice.tile,
                            .has_edges = proved.has_edges},
                .mapping = mapping_for(scheduling, proved.box),
                .precondition = proved.precondition};
    Formula& formula = draft.variant.formula;
    for (int dimension = choice.rank; dimension < 3; ++dimension) {
        draft.precondition.require_nonnegative(
            formula.subtract(formula.constant(1), formula.number(StepOp::GridSize, choice.axes[dimension])));
    }
    draft.variant.remarks = remark_on_checks(scheduling.kernel, proved.hot, proved.edge,
                                             "its range cannot be worked out from the launch's numbers");
    remark_on_updates(scheduling.kernel, false, draft.variant.remarks);
    WorkMapping& mapping = draft.mapping;
    mapping.phase = choice.phase;
    mapping.edge = fresh_copy(proved.edge);
    if (proved.has_edges || choice.tile.is_wide()) mapping.wide = fresh_copy(proved.hot);
    inspector.within("edge").run("finish-checks", finish_checks, mapping.edge);
    inspector.run("finish-checks", finish_checks, mapping.wide);
    return draft;
}

Draft general_draft(const Scheduling& scheduling, const Inspector& inspector) {
    const Kernel& kernel = scheduling.kernel;
    Draft draft{.variant = {.formula = kernel.formula, .axes = scheduling.choice.axes}};
    Variant& variant = draft.variant;
    variant.precondition = variant.formula.constant(1);
    variant.remarks = remark_on_checks(kernel, kernel.function.body, {},
                                       "no variant that proves it safe takes this launch");
    draft.mapping = mapping_for(scheduling, whole_grid(variant.formula));
    remark_on_updates(kernel, true, variant.remarks);
    draft.mapping.edge = kernel.function.body;
    inspector.run("share-by-launch", share_by_launch, draft.mapping.edge, variant.formula, scheduling.target);
    inspector.run("finish-checks", finish_checks, draft.mapping.edge);
    return draft;
}

void restrict_pointers(Draft& draft, const Scheduling& scheduling) {
    Variant& variant = draft.variant;
    variant.restrict_pointers = stores_in_loop(proved_of(scheduling).hot);
    if (variant.restrict_pointers)
        draft.precondition.require_one(variant.formula, variant.formula.number(StepOp::Disjoint));
}

void straighten(Draft& draft, const Scheduling& scheduling, const ScheduleChoice& choice,
                const Inspector& inspector) {
    Block& body = draft.mapping.wide;
    inspector.run("unroll-short-loops", unroll_short_loops, body, choice.unrolled_levels);
    if (!contains(body, StatementKind::If)) return;
    clean(body, inspector);
    if (scheduling.is_checked) inspector.run("hoist-loads", hoist_loads, body);
}

void lighten_checks(Draft& draft, const Scheduling& scheduling, bool defers, const Inspector& inspector) {
    if (!scheduling.chooses) return;
    WorkMapping& mapping = draft.mapping;
    Block& body = mapping.wide;
    const bool had_none = body.empty();
    if (had_none) body = fresh_copy(mapping.edge);
    clean(body, inspector);
    DeferredChecks checks;
    if (defers) checks = defer_checks(body, draft.variant.formula, draft.precondition);
    inspector.inspect("defer-checks", body);
    const bool is_deferred = any_statement(body, abandons_tile);
    // Lanes that disagreed about a loop's test would run both of its copies.
    if (draft.variant.tile.points() == 1) {
        inspector.run("version-loops", version_loops, body, checks.hoisted);
        if (!defers) inspector.run("branch-on-bad-indices", branch_on_bad_indices, body);
    }
    remark_on_moved_checks(checks.hoisted, "tested once, before the loop", draft.variant.remarks);
    remark_on_moved_checks(checks.noted, "one comparison, off the path of the load", draft.variant.remarks);
    if (had_none && !is_deferred) mapping.edge = std::exchange(body, {});
}

std::pair<int, int> place_lanes(Draft& draft, const ScheduleChoice& choice, const Inspector& inspector) {
    Variant& variant = draft.variant;
    const int along = choice.axes[0];
    variant.alternates = choice.alternates && variant.tile.lanes > 1 && alternates(draft.mapping.wide, along);
    if (!variant.alternates) return {along, variant.tile.lanes};
    inspector.run("skip-alternate-points", skip_alternate_points, draft.mapping.wide, along);
    return {lane_axis, variant.tile.lanes / 2};
}

void replicate_rows(Draft& draft, const Inspector& inspector) {
    Block& body = draft.mapping.wide;
    clean(body, inspector);
    inspector.run("replicate-rows", replicate, body, draft.variant.axes[1], draft.variant.tile.rows);
    inspector.run("split-variables", split_variables, body);
}

void require_enough_points(Draft& draft, const Scheduling& scheduling, int tiles_per_unit) {
    const Variant& variant = draft.variant;
    if (fixes_tile(scheduling.fixed) || variant.tile.points() == 1 || !scheduling.choice.has_long_loops)
        return;
    Formula& formula = draft.variant.formula;
    StepIndex points = formula.constant(1);
    for (int axis = 0; axis < 3; ++axis)
        points = formula.multiply(points, formula.number(StepOp::GridSize, axis));
    const int per_unit = variant.tile.points() * tiles_per_unit;
    draft.precondition.require_nonnegative(formula.subtract(
        points, formula.multiply(formula.number(StepOp::ComputeUnits), formula.constant(per_unit))));
}

bool wants_wide_variant(const Scheduling& scheduling) {
    return scheduling.choice.tile.is_wide();
}

std::optional<Variant> affordable_variant(Scheduling& scheduling, const Inspector& inspector,
                                          VariantBuilder build) {
    const std::size_t budget = limits::spare_build_cost +
                               limits::build_cost_factor * analysis::build_cost(proved_of(scheduling).edge);
    while (wants_wide_variant(scheduling)) {
        Variant wide = build(scheduling, scheduling.choice, inspector);
        if (analysis::build_cost(wide.body) <= budget ||
            !scale_back(scheduling.choice, fixes_tile(scheduling.fixed)))
            return wide;
    }
    return std::nullopt;
}

ScheduleChoice narrowed(ScheduleChoice choice) {
    choice.tile = {};
    choice.phase = 0;
    return choice;
}

std::string describe_points(const Tile& tile) {
    return tile.rows > 1 ? fmt::format("{} x {} points", tile.rows, tile.lanes)
                         : fmt::format("{} points", tile.lanes);
}

std::string describe_extras(const Variant& variant) {
    return std::string(variant.alternates ? "; idle points skipped" : "") +
           (variant.has_edges ? "; boundaries handled outside the hot path" : "") + variant.combining;
}

}  // namespace clary::passes
