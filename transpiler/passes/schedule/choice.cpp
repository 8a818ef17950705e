#include "transpiler/passes/schedule/choice.hpp"

#include <algorithm>
#include <bit>

#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/analysis/variation.hpp"
#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/widen/idle_points.hpp"

namespace clary::passes {
namespace {

using namespace ir;
using analysis::AccessPattern;
using analysis::Stride;

bool is_close(Stride stride) {
    return stride == Stride::Unit || stride == Stride::Short;
}

void order_axes(ScheduleChoice& choice, const Block& body, const Accesses& accesses) {
    std::array<bool, 3> used{};
    for_each_expr(body, [&](const ExprPtr& expr) {
        if (expr->op == Op::GridId || expr->op == Op::GridSize)
            used[static_cast<std::size_t>(expr->integer)] = true;
    });
    std::array<double, 3> scores{};
    for (const AccessPattern& access : accesses) {
        const double weight = (access.writes ? limits::store_weight : 1) *
                              (1 << limits::log_trips * std::min(access.loops, limits::deepest_weighed_loop));
        for (int axis = 0; axis < 3; ++axis)
            scores[axis] += weight * limits::stride_worth[static_cast<int>(access.strides[axis])];
    }
    const auto better = [&](int a, int b) {
        return std::pair(used[a], scores[a]) > std::pair(used[b], scores[b]);
    };
    std::stable_sort(choice.axes.begin(), choice.axes.end(), better);
    // Between equals, the axis next to the first has the shorter stride.
    if (!better(choice.axes[1], choice.axes[2]) && choice.axes[2] == 1)
        std::swap(choice.axes[1], choice.axes[2]);
    choice.rank = std::max(static_cast<int>(std::count(used.begin(), used.end(), true)), 1);
}

/// A grid may have an axis for the channels of a pixel, or another short row. Those are too few to fill
/// lanes.
void place_short_rows(ScheduleChoice& choice, const Accesses& accesses) {
    const int along = choice.axes[0];
    for (int dimension = 1; dimension < choice.rank; ++dimension) {
        const int outer = choice.axes[dimension];
        const auto row = std::ranges::find_if(accesses, [&](const AccessPattern& access) {
            return access.writes && access.steps[along] == 1 && access.steps[outer] > 1 &&
                   access.steps[outer] < limits::most_lanes;
        });
        if (row == accesses.end()) continue;
        const auto length = static_cast<int>(row->steps[outer]);
        if (length > limits::most_channels) {
            choice.row_length = length;
        } else {
            choice.channels = length;
            choice.axes = {outer, along, choice.axes[3 - dimension]};
            return;
        }
    }
}

/// Points that run in step must not wait for each other, share private memory or mix what they print.
bool points_are_independent(const Block& body) {
    return analysis::owned_bytes(body, Space::Private) == 0 &&
           !any_statement(body, [](const Statement& statement) {
               return statement.kind == StatementKind::Print || statement.kind == StatementKind::Barrier ||
                      statement.kind == StatementKind::Fence ||
                      (statement.kind == StatementKind::Atomic && !statement.targets.empty());
           });
}

LoopTraits loop_traits(const Block& body, const analysis::Variation& variation) {
    LoopTraits loops;
    for_each_statement(body, [&](const Statement& statement) {
        if (!is_loop(statement) || !variation.diverges(statement)) return;
        loops.diverge = true;
        bool& found = statement.kind == StatementKind::For ? loops.gather : loops.search;
        for_each_expr(statement.body, [&](const ExprPtr& expr) {
            found = found || (expr->op == Op::Load && variation.varies(expr));
        });
    });
    return loops;
}

bool masks_stores(const Block& body, const analysis::Variation& variation) {
    return any_statement(body, [&](const Statement& statement) {
        return statement.kind == StatementKind::If && variation.diverges(statement) &&
               (contains(statement.body, StatementKind::Store) ||
                contains(statement.otherwise, StatementKind::Store));
    });
}

/// The contiguous loads that each point makes outside long loops.
int neighbours_read(const Accesses& accesses, int along) {
    int count = 0;
    for (const AccessPattern& access : accesses) {
        if (!access.writes && access.loops == 0 && is_close(access.strides[along])) count += access.repeats;
    }
    return count;
}

/// The operations that lanes would share. Those on indices that are proved to fit are mostly shared anyway.
double arithmetic_in(const Block& body) {
    double total = 0;
    for (const Statement& statement : body) {
        for (const ExprPtr& arg : statement.args) {
            for_each_expr(arg, [&](const ExprPtr& expr) {
                const bool is_call = expr->op == Op::Map || expr->op == Op::Support;
                if (expr->op >= Op::Absolute && expr->op < Op::Load && !expr->no_overflow)
                    total += is_call ? limits::operations_of_a_call : 1;
            });
        }
        const Integer trips =
            analysis::is_short_loop(statement) ? analysis::constant_trips(statement).value_or(1) : 1;
        total +=
            static_cast<double>(trips) * (arithmetic_in(statement.body) + arithmetic_in(statement.otherwise));
    }
    return total;
}

bool mostly_gathers(const Block& body, const Accesses& accesses, int along) {
    double balance = arithmetic_in(body);
    for (const AccessPattern& access : accesses) {
        const bool gathers =
            access.strides[along] >= Stride::Near && (access.loops == 0 || !access.is_invariant);
        balance += access.repeats * (gathers ? -limits::operations_of_a_gather : 1);
    }
    return balance < 0;
}

}  // namespace

ScheduleChoice choose_axes(const Block& body, const Accesses& accesses) {
    ScheduleChoice choice;
    order_axes(choice, body, accesses);
    choice.has_long_loops = any_statement(body, analysis::is_long_loop);
    choice.can_widen = size_of(body) <= limits::largest_widened && points_are_independent(body);
    if (choice.can_widen && !choice.has_long_loops) place_short_rows(choice, accesses);
    const int along = choice.axes[0], across = choice.axes[1];
    const auto is_transposed = [&](const AccessPattern& access) {
        return access.loops == 0 && access.strides[along] >= Stride::Near &&
               access.strides[across] == Stride::Unit;
    };
    choice.transposes =
        choice.rank > 1 && choice.channels == 0 && std::ranges::any_of(accesses, is_transposed);
    choice.interleaves_stores = std::ranges::any_of(accesses, [&](const AccessPattern& access) {
        return access.writes && access.steps[along] > 1 && access.steps[along] <= limits::most_lanes;
    });
    choice.alternates = choice.can_widen && alternates(body, along);
    choice.narrowest = limits::gpu::access_bytes;
    for (const AccessPattern& access : accesses) {
        if (is_close(access.strides[along])) choice.narrowest = std::min(choice.narrowest, access.bytes);
    }
    return choice;
}

void tile_across_planes(ScheduleChoice& choice, const Accesses& accesses) {
    choice.reaches_planes = choice.rank == 3 && choice.channels == 0 && !choice.transposes &&
                            !choice.has_long_loops &&
                            neighbours_read(accesses, choice.axes[0]) >= limits::solid_stencil_loads;
    if (choice.reaches_planes) std::swap(choice.axes[1], choice.axes[2]);
}

Traits traits_of(const ScheduleChoice& choice, const Block& body, const Accesses& accesses) {
    const int along = choice.axes[0], across = choice.axes[1];
    const auto is_shared_in_loop = [&](int axis) {
        return std::ranges::any_of(accesses, [&](const AccessPattern& access) {
            return access.loops > 0 && !access.writes && access.strides[axis] == Stride::None;
        });
    };
    const auto strides_in_loop = [&](const AccessPattern& access) {
        return access.loops > 0 && !access.is_invariant && (access.is_affine || access.follows_counter) &&
               access.strides[along] >= Stride::Near;
    };
    const analysis::Variation variation(body, along);
    const LoopTraits loops = loop_traits(body, variation);
    int straight_accesses = 0;
    for (const AccessPattern& access : accesses) straight_accesses += access.loops == 0 ? access.repeats : 0;
    return {.size = size_of(body),
            .loops = loops,
            .shares_along = is_shared_in_loop(along),
            .shares_rows = choice.rank > 1 && !loops.diverge && is_shared_in_loop(across) &&
                           !loop_traits(body, analysis::Variation(body, across)).diverge,
            .strides_in_loop = std::ranges::any_of(accesses, strides_in_loop),
            .is_filter = choice.rank > 1 && neighbours_read(accesses, along) >= limits::filter_loads,
            .masks_stores = masks_stores(body, variation),
            .mostly_gathers = mostly_gathers(body, accesses, along),
            .accesses = straight_accesses};
}

void keep_fixed(ScheduleChoice& choice, const transpiler::Schedule& fixed) {
    if (choice.can_widen && fixed.lanes > 0)
        choice.tile.lanes = static_cast<int>(
            std::bit_floor(static_cast<unsigned>(std::min(fixed.lanes, limits::most_lanes))));
    if (choice.can_widen && fixed.rows > 0 && choice.rank > 1)
        choice.tile.rows = std::min(fixed.rows, limits::most_rows);
    if (fixed.group[0] > 0)
        choice.group = {fixed.group[0], std::max(fixed.group[1], 1), std::max(fixed.group[2], 1)};
}

bool scale_back(ScheduleChoice& choice, bool keeps_tile) {
    Tile& tile = choice.tile;
    if (!keeps_tile && tile.rows > 1 && choice.channels == 0 && !choice.has_long_loops) {
        tile.rows = 1;
        choice.shares_loads = false;
    } else if (choice.unrolled_levels > 0) {
        choice.unrolled_levels = choice.unrolled_levels > 1 ? 1 : 0;
    } else if (keeps_tile || tile.points() == 1) {
        return false;
    } else if (tile.rows > 1 && (choice.channels == 0 || tile.lanes == 1)) {
        tile.rows = 1;
    } else {
        tile.lanes = tile.lanes > limits::fewest_scaled_lanes ? tile.lanes / 2 : 1;
        choice.phase %= tile.lanes;
    }
    return true;
}

std::vector<transpiler::Schedule> tiles_to_time(const ScheduleChoice& choice,
                                                std::initializer_list<int> widths) {
    std::vector<transpiler::Schedule> schedules{{}};
    for (const int lanes : widths) {
        for (int rows = 1; rows <= limits::most_rows; rows *= 2) {
            const bool is_new = lanes != choice.tile.lanes || rows != choice.tile.rows,
                       near = rows <= 2 * choice.tile.rows || choice.transposes;
            if (choice.can_widen && is_new &&
                (rows == 1 || (choice.rank > 1 && near && lanes >= limits::lanes_for_timed_rows)))
                schedules.push_back({lanes, rows});
        }
    }
    return schedules;
}

}  // namespace clary::passes
