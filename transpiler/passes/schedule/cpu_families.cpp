// The CPU's schedules: a work-item loops over a long run of points, several at once in the lanes of vectors.
#include <fmt/format.h>

#include <algorithm>

#include "transpiler/analysis/footprints.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/family.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/private_copies.hpp"
#include "transpiler/passes/schedule/products.hpp"
#include "transpiler/passes/schedule/shared_arrays.hpp"
#include "transpiler/passes/schedule/teams.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/widen/split_vectors.hpp"
#include "transpiler/passes/widen/vectorize.hpp"

namespace clary::passes {
namespace {

namespace cpu {

using namespace limits::cpu;

int choose_lanes(const ScheduleChoice& choice, const ir::Block& body, const Traits& traits, int float_lanes) {
    const bool is_small = traits.size < limits::small_body;
    if (traits.loops.gather || (is_small && ir::contains(body, ir::StatementKind::Atomic))) return 1;
    const int usual = std::clamp(float_lanes, fewest_lanes, usual_lanes);
    if (traits.loops.search) return usual;
    if (traits.strides_in_loop && is_small) return strided_lanes;
    if (choice.has_long_loops) return registers_in_loops * usual;
    return float_lanes >= limits::most_lanes && !traits.masks_stores ? limits::most_lanes : usual;
}

Tile choose_tile(const ScheduleChoice& choice, const ir::Block& body, const Traits& traits, int float_lanes) {
    const int lanes = choose_lanes(choice, body, traits, float_lanes);
    if (choice.transposes && !choice.has_long_loops && lanes > 1 && traits.size < limits::small_body)
        return {transposed_lanes, transposed_rows};
    if (traits.size >= limits::size_for_rows) return {lanes};
    return {lanes, traits.shares_rows ? sharing_rows : traits.is_filter ? filter_rows : 1};
}

ScheduleChoice choose(const Scheduling& scheduling, const Proved& proved) {
    const ir::Block& body = proved.hot;
    const Accesses accesses = analysis::find_accesses(body, proved.formula);
    ScheduleChoice choice = choose_axes(body, accesses);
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

/// The tile keeps its lanes only if the body can be vectorised.
void fill_tile(Draft& draft, const ScheduleChoice& choice, const Inspector& inspector) {
    ir::Block& body = draft.mapping.wide;
    int& lanes = draft.variant.tile.lanes;
    const int along = choice.axes[0];
    inspector.run("unroll-short-loops", unroll_short_loops, body, choice.unrolled_levels);
    if (lanes > 1) {
        ir::Block split = body;
        inspector.run("split-vectors", split_vectors, split);
        clean(split, inspector);
        if (can_vectorize(split, along)) body = std::move(split);
        if (!can_vectorize(body, along)) lanes = 1;
    }
    replicate_rows(draft, inspector);
    inspector.run("vectorize", vectorize, body, along, lanes);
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
    if (choice.tile.is_wide()) fill_tile(draft, choice, inspector);
    inspector.run("remove-dead-code", remove_dead_code, draft.mapping.wide);
    require_enough_points(draft, scheduling, 1);
    variant.precondition = draft.precondition.step(variant.formula);
    draft.mapping.overlaps =
        variant.tile.lanes > 1 && variant.rank > 1 && !reads_what_it_writes(scheduling.kernel);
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
