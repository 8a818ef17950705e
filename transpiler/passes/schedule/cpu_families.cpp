// The CPU's schedules: a work-item loops over a long run of points, several at once in the lanes of vectors.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "transpiler/analysis/footprints.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/family.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/private_copies.hpp"
#include "transpiler/passes/schedule/products.hpp"
#include "transpiler/passes/schedule/shared_arrays.hpp"
#include "transpiler/passes/schedule/teams.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/widen/idle_points.hpp"
#include "transpiler/passes/widen/narrow_integers.hpp"
#include "transpiler/passes/widen/order_stores.hpp"
#include "transpiler/passes/widen/split_vectors.hpp"
#include "transpiler/passes/widen/vectorize.hpp"

namespace clary::passes {
namespace {

namespace cpu {

using namespace limits::cpu;

bool is_slow(const ir::Expr& expr) {
    return expr.op == ir::Op::Map || expr.op == ir::Op::Support || expr.op == ir::Op::Divide;
}

bool computes_float(const ir::Expr& expr) {
    return expr.type.is_float() && !expr.args.empty() && expr.op != ir::Op::Load;
}

int choose_lanes(const ScheduleChoice& choice, const ir::Block& body, const Traits& traits, int float_lanes) {
    const bool is_small = traits.size < limits::small_body;
    if (traits.loops.gather || (is_small && ir::contains(body, ir::StatementKind::Atomic))) return 1;
    const int usual = std::clamp(float_lanes, fewest_lanes, usual_lanes);
    if (traits.loops.search) return usual;
    if (traits.mostly_gathers && !choice.has_long_loops && !choice.transposes) return 1;
    // Lanes that each walk a row gain only by overlapping the latency of floats, which a masked store undoes.
    if (traits.strides_in_loop && (traits.masks_stores || !ir::any_expr(body, computes_float))) return 1;
    if (traits.strides_in_loop && (is_small || traits.mostly_gathers)) return strided_lanes;
    if (choice.has_long_loops) return registers_in_loops * usual;
    // Sorting channels into lanes and back costs more than a few additions save.
    if (choice.interleaves_stores && choice.narrowest > narrow_bytes && is_small &&
        !ir::any_expr(body, is_slow))
        return 1;
    if (choice.row_length > 0)
        return static_cast<int>(std::bit_floor(static_cast<unsigned>(choice.row_length)));
    if (choice.alternates || choice.narrowest <= narrow_bytes) return limits::most_lanes;
    return float_lanes >= limits::most_lanes && !traits.masks_stores ? limits::most_lanes : usual;
}

Tile choose_tile(const ScheduleChoice& choice, const ir::Block& body, const Traits& traits, int float_lanes) {
    const int lanes = choose_lanes(choice, body, traits, float_lanes);
    if (choice.transposes && !choice.has_long_loops && lanes > 1 && traits.size < limits::small_body)
        return {transposed_lanes, transposed_rows};
    if (choice.channels > 0) return {lanes, choice.channels};
    if (traits.size >= limits::size_for_rows || choice.interleaves_stores) return {lanes};
    return {lanes, traits.shares_rows ? sharing_rows : traits.is_filter ? filter_rows : 1};
}

ScheduleChoice choose(const Scheduling& scheduling, const Proved& proved) {
    const ir::Block& body = proved.hot;
    const Accesses accesses = analysis::find_accesses(body, proved.formula);
    ScheduleChoice choice = choose_axes(body, accesses);
    tile_across_planes(choice, accesses);
    if (choice.can_widen)
        choice.tile =
            choose_tile(choice, body, traits_of(choice, body, accesses), scheduling.target.float_lanes);
    choice.group = group;
    keep_fixed(choice, scheduling.fixed);
    return choice;
}

std::vector<transpiler::Schedule> alternatives(const ScheduleChoice& choice) {
    return tiles_to_time(choice, {1, 4, 8, 16});
}

bool reads_what_it_writes(const ir::Kernel& kernel) {
    return std::ranges::any_of(analysis::find_footprints(kernel), [](const analysis::Footprint& array) {
        return array.reads() && array.writes();
    });
}

/// Points that are left over at the end of a row would run one at a time, as edge code.
void overlap_last_tile(Draft& draft, const Scheduling& scheduling, const Inspector& inspector) {
    WorkMapping& mapping = draft.mapping;
    if (draft.variant.tile.lanes == 1 || draft.variant.rank == 1) return;
    if (!reads_what_it_writes(scheduling.kernel)) {
        mapping.overlap = WorkMapping::Overlap::IfDisjoint;
    } else if (can_repeat_points(mapping.wide, scheduling.is_checked)) {
        mapping.overlap = WorkMapping::Overlap::Always;
        inspector.run("skip-repeated-points", skip_repeated_points, mapping.wide, draft.variant.axes[0]);
    }
}

/// The tile keeps its lanes only if the body can be vectorised.
void prepare_lanes(Draft& draft, const Scheduling& scheduling, const ScheduleChoice& choice,
                   const Inspector& inspector) {
    ir::Block& body = draft.mapping.wide;
    straighten(draft, scheduling, choice, inspector);
    if (draft.variant.tile.lanes == 1) return;
    ir::Block split = body;
    inspector.run("split-vectors", split_vectors, split);
    clean(split, inspector);
    if (can_vectorize(split, choice.axes[0])) body = std::move(split);
    if (!can_vectorize(body, choice.axes[0])) draft.variant.tile.lanes = 1;
}

void fill_tile(Draft& draft, const Scheduling& scheduling, const ScheduleChoice& choice,
               const Inspector& inspector) {
    ir::Block& body = draft.mapping.wide;
    ir::Formula& formula = draft.variant.formula;
    prepare_lanes(draft, scheduling, choice, inspector);
    // While the id still names each point, and not the first of the tile.
    if (choice.alternates) overlap_last_tile(draft, scheduling, inspector);
    const auto [axis, lanes] = place_lanes(draft, choice, inspector);
    // Deferring cuts branches in two. What the first half hands to the second then differs between lanes.
    Draft deferred = draft;
    if (lanes > 1) lighten_checks(deferred, scheduling, true, inspector);
    if (lanes > 1 && can_vectorize(deferred.mapping.wide, axis)) {
        draft = std::move(deferred);
    } else {
        lighten_checks(draft, scheduling, false, inspector);
    }
    replicate_rows(draft, inspector);
    if (lanes > 1 && axis != ir::lane_axis && choice.interleaves_stores)
        inspector.run("order-stores", order_stores, body, formula, draft.precondition);
    if (!choice.alternates) overlap_last_tile(draft, scheduling, inspector);
    inspector.run("vectorize", vectorize_within_arrays, body, axis, lanes, scheduling.kernel, formula);
    ir::drop_lane_id(body);
    if (lanes == 1) return;
    inspector.run("remove-dead-code", remove_dead_code, body);
    inspector.run("narrow-integers", narrow_integers, body,
                  choice.narrowest <= narrow_bytes ? Narrowing::ShortVectors : Narrowing::Vectors,
                  scheduling.kernel, formula, draft.precondition);
}

Variant finish(Draft draft, const Inspector& inspector) {
    map_to_runs(draft.variant, std::move(draft.mapping));
    inspector.inspect("map-to-runs", draft.variant.body);
    return std::move(draft.variant);
}

Variant build(const Scheduling& scheduling, const ScheduleChoice& choice, const Inspector& inspector) {
    Draft draft = proved_draft(scheduling, choice, inspector);
    Variant& variant = draft.variant;
    restrict_pointers(draft, scheduling);
    choice.tile.is_wide() ? fill_tile(draft, scheduling, choice, inspector)
                          : lighten_checks(draft, scheduling, false, inspector);
    inspector.run("remove-dead-code", remove_dead_code, draft.mapping.wide);
    require_enough_points(draft, scheduling, 1);
    variant.precondition = draft.precondition.step(variant.formula);
    return finish(std::move(draft), inspector);
}

template <Combined form>
std::optional<Variant> build_combined(Scheduling& scheduling, const Inspector& inspector) {
    return combine_on_cpu(scheduling, inspector, build, form);
}

std::optional<Variant> build_wide(Scheduling& scheduling, const Inspector& inspector) {
    return affordable_variant(scheduling, inspector, build);
}

/// Only small grids miss the wide variant, and they matter only if each point is long.
bool wants_proved(const Scheduling& scheduling) {
    return scheduling.proved && (!scheduling.has("wide") || scheduling.choice.has_long_loops);
}

std::optional<Variant> build_proved(Scheduling& scheduling, const Inspector& inspector) {
    return build(scheduling, narrowed(scheduling.choice), inspector);
}

std::optional<Variant> build_general(Scheduling& scheduling, const Inspector& inspector) {
    return finish(general_draft(scheduling, inspector), inspector);
}

std::string describe(const Scheduling& /*scheduling*/, const Variant& variant) {
    const Tile& tile = variant.tile;
    return fmt::format("long runs along axis {}; {} at a time{}{}", variant.axes[0],
                       tile.points() == 1 ? "one point" : describe_points(tile),
                       tile.lanes > 1 ? ", in vectors" : "", describe_extras(variant));
}

std::string describe_general(const Scheduling& scheduling, const Variant& variant) {
    return describe(scheduling, variant) + ", for any layout";
}

constexpr ScheduleFamily families[] = {
    updating_teams,
    {"combined", has_shared_updates, build_combined<Combined::Wide>, describe, copies_to_time},
    cpu_product,
    cpu_teams,
    {"wide", wants_wide_variant, build_wide, describe},
    {"proved", wants_proved, build_proved, describe},
    {"combined_general", has_shared_updates, build_combined<Combined::AnyLayout>, describe_general},
    {"general", always_applies, build_general, describe_general},
};

}  // namespace cpu

}  // namespace

const Schedules cpu_schedules{cpu::families, limits::cpu::group, cpu::choose, cpu::alternatives};

}  // namespace clary::passes
