// The GPU's schedules: neighbouring work-items take neighbouring tiles, and reach them with wide accesses.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/images.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/family.hpp"
#include "transpiler/passes/schedule/group_totals.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/products.hpp"
#include "transpiler/passes/schedule/shared_arrays.hpp"
#include "transpiler/passes/schedule/teams.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/widen/merge_accesses.hpp"
#include "transpiler/passes/widen/narrow_integers.hpp"
#include "transpiler/passes/widen/order_stores.hpp"
#include "transpiler/passes/widen/replicate.hpp"

namespace clary::passes {
namespace {

namespace gpu {

using namespace limits::gpu;

/// How a point's accesses would spread over the lines of the cache, were they widened.
struct Spread {
    std::size_t widest = 0;  ///< Of the contiguous elements.
    std::size_t widest_stored = 0;
    int stores = 0;
    bool has_even_rows = false;  ///< Whether it has a short row of its own that wide accesses can cover.
    bool has_own_rows = false;   ///< Whether it has any longer one, outside loops.
    bool walks_row = false;      ///< The same in a loop.
    bool slides = false;  ///< Whether a loop moves along the row that neighbours share, as over a window.
};

Spread spread_of(const Accesses& accesses, int along) {
    using analysis::Stride;
    Spread spread;
    for (const analysis::AccessPattern& access : accesses) {
        const Stride stride = access.strides[along];
        const std::int64_t step = access.steps[along];
        if (stride == Stride::Unit) spread.widest = std::max(spread.widest, access.bytes);
        if (access.writes) spread.widest_stored = std::max(spread.widest_stored, access.bytes);
        spread.stores += access.writes ? access.repeats : 0;
        spread.has_even_rows |= step > 1 && step <= limits::most_lanes && step % 2 == 0;
        spread.has_own_rows |= access.loops == 0 && access.is_invariant && stride >= Stride::Near;
        const bool moves = access.loops > 0 && access.follows_counter;
        spread.walks_row |= moves && stride >= Stride::Near;
        spread.slides |= moves && stride == Stride::Unit;
    }
    return spread;
}

int choose_lanes(const ScheduleChoice& choice, const Traits& traits, const Spread& spread) {
    const auto filling = [](std::size_t bytes, std::size_t element) {
        return static_cast<int>(std::bit_floor(std::max<std::size_t>(bytes / element, 1)));
    };
    const int in_word = filling(word_bytes, choice.narrowest);
    if (spread.slides && choice.rank > 1) return in_word;
    int lanes = std::min(std::max(filling(access_bytes, std::max(spread.widest, choice.narrowest)), in_word),
                         traits.size < limits::small_body ? limits::most_lanes : lanes_of_large_body);
    if (choice.row_length > 0)
        return std::min(lanes, 1 << std::countr_zero(static_cast<unsigned>(choice.row_length)));
    // More lanes than fill an access would only leave fewer work-items (nbody).
    if (traits.shares_along) return spread.widest == 0 ? 2 : std::max(lanes, 2);
    // A work-item's own stores then fill a stretch, and longer stretches leave gaps between neighbours'.
    if (in_word == 1 && (choice.channels > 0 || (choice.interleaves_stores && !spread.has_even_rows)))
        return 1;
    if (choice.interleaves_stores || spread.stores > many_stores)
        lanes = std::min(lanes, filling(2 * word_bytes, choice.narrowest));
    return lanes;
}

void choose_tile(ScheduleChoice& choice, const ir::Block& body, const Accesses& accesses) {
    const Traits traits = traits_of(choice, body, accesses);
    const Spread spread = spread_of(accesses, choice.axes[0]);
    Tile& tile = choice.tile;
    tile.has_whole_rows = spread.has_even_rows;
    if (traits.loops.diverge) return;
    if (traits.strides_in_loop) {
        // Each work-item walks a row of its own, so its accesses can widen only along that row.
        if (spread.walks_row && ir::any_statement(body, can_unroll_for_wide_loads)) tile.unroll = unroll;
        return;
    }
    const bool takes_rows =
        choice.rank > 1 && traits.size < limits::size_for_rows && !choice.interleaves_stores;
    if (choice.alternates) {
        tile.lanes = choice.narrowest < word_bytes ? 4 : 2;
        if (takes_rows) tile.rows = 2 * rows / tile.lanes;
        return;
    }
    if (choice.channels > 0) tile.rows = choice.channels;
    // Lanes would spread a point's own row over more lines of the cache, and so stores that cannot be joined.
    if (spread.has_own_rows && !choice.transposes && !traits.shares_along) return;
    if (traits.masks_stores && spread.widest_stored >= word_bytes && !traits.is_filter &&
        !traits.shares_along) {
        if (takes_rows) tile.rows = 2;
        return;
    }
    tile.lanes = choose_lanes(choice, traits, spread);
    if (takes_rows) {
        // The rows of several fields would not fit the registers.
        const bool shares_rows = traits.shares_rows || (traits.is_filter && spread.stores == 1);
        choice.shares_loads = tile.lanes > 1 && shares_rows;
        tile.rows = shares_rows || choice.transposes || spread.slides ? rows : 1;
        if (traits.shares_rows && traits.size < limits::small_body && !spread.slides)
            tile.lanes = std::min(2 * tile.lanes, most_sharing_lanes);
    }
    while (tile.lanes > lanes_of_large_body && tile.points() * traits.accesses > most_accesses)
        tile.lanes /= 2;
}

/// A texture is read near the grid's own points, but along any direction. So the work-items that run together
/// should cover a compact patch, where lanes would stretch it.
bool samples_plane(const ir::Kernel& kernel, const ScheduleChoice& choice, const ir::Block& body,
                   const Accesses& accesses) {
    const auto is_plane = [](const manifest::Parameter& array) { return array.sampling && array.rank > 1; };
    const auto gathers = [&](const analysis::AccessPattern& access) {
        return !access.writes && !access.is_affine &&
               access.strides[choice.axes[0]] >= analysis::Stride::Near;
    };
    return choice.rank > 1 && choice.channels == 0 && std::ranges::any_of(kernel.parameters, is_plane) &&
           (ir::any_expr(body, ir::is_image_read) || std::ranges::any_of(accesses, gathers));
}

/// Aligns the first contiguous store.
int choose_phase(const ScheduleChoice& choice, const Accesses& accesses) {
    const auto store = std::ranges::find_if(accesses, [&](const analysis::AccessPattern& access) {
        return access.writes && access.strides[choice.axes[0]] == analysis::Stride::Unit;
    });
    const int lanes = choice.tile.lanes;
    return store == accesses.end() ? 0 : static_cast<int>((lanes - store->offset % lanes) % lanes);
}

ScheduleChoice choose(const Scheduling& scheduling, const Proved& proved) {
    const ir::Block& body = proved.hot;
    const Accesses accesses = analysis::find_accesses(body, proved.formula);
    ScheduleChoice choice = choose_axes(body, accesses);
    const bool is_gpu = scheduling.target.kind == manifest::DeviceKind::Gpu;
    const bool samples = is_gpu && samples_plane(scheduling.kernel, choice, body, accesses);
    if (is_gpu && choice.can_widen) choose_tile(choice, body, accesses);
    if (samples)
        choice.tile = {.rows = choice.tile.is_wide() && !choice.interleaves_stores &&
                                       ir::size_of(body) < limits::size_for_rows
                                   ? rows
                                   : 1};
    keep_fixed(choice, scheduling.fixed);
    choice.phase = choose_phase(choice, accesses);
    if (scheduling.fixed.group[0] > 0) return choice;
    const bool has_block = choice.tile.rows > 1 && choice.tile.lanes > 1 && !choice.alternates;
    const bool is_heavy = choice.tile.lanes > 1 && ir::size_of(body) >= limits::small_body;
    choice.group = choice.rank == 1 || choice.channels > 0 ? line_group
                   : choice.transposes                     ? transposed_group
                   : has_block || samples                  ? rows_group
                   : is_heavy                              ? half_plane_group
                                                           : plane_group;
    return choice;
}

std::vector<transpiler::Schedule> alternatives(const ScheduleChoice& choice) {
    std::vector<transpiler::Schedule> schedules = tiles_to_time(choice, {1, 2, 4, 8});
    using Groups = std::vector<limits::Group>;
    const Groups groups = choice.rank == 1
                              ? Groups{{64, 1, 1}, {128, 1, 1}, {512, 1, 1}}
                              : Groups{{8, 8, 1},  {8, 16, 1}, {16, 8, 1},  {16, 16, 1}, {32, 4, 1},
                                       {32, 8, 1}, {64, 4, 1}, {128, 1, 1}, {256, 1, 1}};
    for (const limits::Group& group : groups) {
        if (group != choice.group) schedules.push_back({.group = group});
    }
    if (choice.rank == 3) schedules.push_back({.group = {32, 4, 2}});
    return schedules;
}

/// Where a tile has all the channels, their alignment is that of its first pixel.
void start_at_first_channel(Draft& draft) {
    ir::Formula& formula = draft.variant.formula;
    const int axis = draft.variant.axes[1];
    draft.precondition.require_nonnegative(formula.subtract(formula.constant(draft.variant.tile.rows),
                                                            formula.number(ir::StepOp::GridSize, axis)));
    ir::transform(draft.mapping.wide, [&](const ir::ExprPtr& expr) {
        return ir::same(expr, ir::grid_id(axis)) ? ir::index_constant(0) : expr;
    });
}

void fill_tile(Draft& draft, const Scheduling& scheduling, const ScheduleChoice& choice,
               std::size_t widest_access, const Inspector& inspector) {
    ir::Block& body = draft.mapping.wide;
    ir::Formula& formula = draft.variant.formula;
    const Tile& tile = choice.tile;
    straighten(draft, scheduling, choice, inspector);
    const auto [axis, lanes] = place_lanes(draft, choice, inspector);
    lighten_checks(draft, scheduling, scheduling.target.kind == manifest::DeviceKind::Gpu, inspector);
    if (tile.unroll > 1) inspector.run("unroll-for-wide-loads", unroll_for_wide_loads, body, tile.unroll);
    replicate_rows(draft, inspector);
    if (choice.channels == tile.rows) start_at_first_channel(draft);
    inspector.run("replicate-lanes", replicate, body, axis, lanes);
    ir::drop_lane_id(body);
    if (widest_access > 0 && choice.interleaves_stores)
        inspector.run("order-stores", order_stores, body, formula, draft.precondition);
    std::array<IdAlignment, 3> ids;
    ids[choice.axes[0]] = {tile.lanes, choice.phase};
    ids[choice.axes[1]] = {tile.rows};
    draft.variant.access_bytes = merge_accesses(body, ids, widest_access, formula, draft.precondition);
    inspector.inspect("merge-accesses", body);
}

Variant finish(Draft draft, const Inspector& inspector) {
    map_to_tiles(draft.variant, std::move(draft.mapping));
    inspector.inspect("map-to-tiles", draft.variant.body);
    return std::move(draft.variant);
}

template <std::size_t widest_access>
Variant build(const Scheduling& scheduling, const ScheduleChoice& choice, const Inspector& inspector) {
    Draft draft = proved_draft(scheduling, choice, inspector);
    Variant& variant = draft.variant;
    restrict_pointers(draft, scheduling);
    const bool is_gpu = scheduling.target.kind == manifest::DeviceKind::Gpu;
    choice.tile.is_wide() ? fill_tile(draft, scheduling, choice, widest_access, inspector)
                          : lighten_checks(draft, scheduling, is_gpu, inspector);
    if (is_gpu)
        inspector.run("narrow-integers", narrow_integers, draft.mapping.wide, Narrowing::Data,
                      scheduling.kernel, variant.formula, draft.precondition);
    inspector.run("remove-dead-code", remove_dead_code, draft.mapping.wide);
    require_enough_points(draft, scheduling,
                          choice.tile.rows > 1 ? block_tiles_per_unit : row_tiles_per_unit);
    variant.precondition = draft.precondition.step(variant.formula);
    variant.planned_group = choice.group;
    return finish(std::move(draft), inspector);
}

template <Combined form>
std::optional<Variant> build_combined(Scheduling& scheduling, const Inspector& inspector) {
    return combine_on_gpu(scheduling, inspector, build < form == Combined::Wide ? access_bytes : 0 >, form);
}

std::optional<Variant> build_wide(Scheduling& scheduling, const Inspector& inspector) {
    return affordable_variant(scheduling, inspector, build<access_bytes>);
}

/// Where the arrays are not aligned for wide accesses, a tile still pays if its points share loads. If not, a
/// column of points keeps as many loads under way, and neighbouring work-items still reach neighbours.
bool wants_unaligned(const Scheduling& scheduling) {
    const ScheduleChoice& choice = scheduling.choice;
    return scheduling.has("wide") && scheduling.variants.back().access_bytes > 0 &&
           (choice.shares_loads || (choice.rank > 1 && !choice.has_long_loops && choice.channels == 0 &&
                                    choice.unrolled_levels == all_levels &&
                                    ir::size_of(scheduling.proved.value().hot) < limits::size_for_rows));
}

std::optional<Variant> build_unaligned(Scheduling& scheduling, const Inspector& inspector) {
    ScheduleChoice choice = scheduling.choice;
    if (choice.shares_loads) {
        tile_across_planes(choice, analysis::find_accesses(scheduling.proved.value().hot,
                                                           scheduling.proved.value().formula));
        if (choice.reaches_planes && scheduling.fixed.group[0] == 0) choice.group = solid_group;
    } else {
        choice = narrowed(choice);
        choice.tile.rows = choice.narrowest < word_bytes ? limits::most_rows : rows;
        if (!choice.transposes && scheduling.fixed.group[0] == 0) choice.group = column_group;
    }
    return build<0>(scheduling, choice, inspector);
}

/// The unaligned variant takes its place, unless that asks for a large grid.
bool wants_proved(const Scheduling& scheduling) {
    return scheduling.proved && (!scheduling.has("unaligned") || scheduling.choice.has_long_loops);
}

std::optional<Variant> build_proved(Scheduling& scheduling, const Inspector& inspector) {
    return build<0>(scheduling, narrowed(scheduling.choice), inspector);
}

std::optional<Variant> build_general(Scheduling& scheduling, const Inspector& inspector) {
    return finish(general_draft(scheduling, inspector), inspector);
}

std::string describe_with(const ScheduleChoice& choice, const limits::Group& group,
                          std::string_view details) {
    return fmt::format("neighbouring work-items along axis {}; {}; groups of {}", choice.axes[0], details,
                       fmt::join(group.begin(), group.begin() + choice.rank, " x "));
}

std::string describe(const Scheduling& scheduling, const Variant& variant) {
    const Tile& tile = variant.tile;
    std::string details = tile.points() > 1 ? describe_points(tile) + " for each work-item"
                          : tile.unroll > 1 ? fmt::format("{} passes of a loop at a time", tile.unroll)
                                            : "one point at a time";
    if (variant.access_bytes > 0) details += fmt::format(", with {}-byte accesses", variant.access_bytes);
    return describe_with(scheduling.choice, variant.planned_group, details + describe_extras(variant));
}

std::string describe_general(const Scheduling& scheduling, const Variant& /*variant*/) {
    return describe_with(scheduling.choice, scheduling.choice.group, "one point at a time, for any layout");
}

constexpr ScheduleFamily families[] = {
    updating_teams,
    {"combined_wide", has_shared_updates, build_combined<Combined::Wide>, describe_looping_groups},
    {"combined", has_shared_updates, build_combined<Combined::Unaligned>, describe_looping_groups,
     looping_groups_to_time},
    large_gpu_product,
    medium_gpu_product,
    gpu_product,
    outer_teams,
    aligned_teams,
    gpu_teams,
    {"wide", wants_wide_variant, build_wide, describe},
    {"unaligned", wants_unaligned, build_unaligned, describe},
    {"proved", wants_proved, build_proved, describe},
    {"combined_general", has_shared_updates, build_combined<Combined::AnyLayout>, describe_looping_groups},
    {"general", always_applies, build_general, describe_general},
};

}  // namespace gpu

}  // namespace

const Schedules gpu_schedules{gpu::families, limits::gpu::line_group, gpu::choose, gpu::alternatives};

}  // namespace clary::passes
