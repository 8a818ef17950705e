#include "transpiler/passes/schedule/plan.hpp"

#include <algorithm>
#include <bit>

#include "transpiler/analysis/accesses.hpp"
#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/variation.hpp"
#include "transpiler/passes/schedule/private_bins.hpp"
#include "transpiler/passes/simplify/loops.hpp"

namespace clary::passes {
namespace {

using namespace ir;
using analysis::AccessPattern;
using analysis::Stride;
using Accesses = std::vector<AccessPattern>;

/// In IR nodes. Past this, a body keeps a device busy as it is, and widening it only slows the build.
constexpr std::size_t largest_widened = 4000;

void order_axes(ScheduleChoice& plan, const Block& body, const Accesses& accesses) {
    std::array<bool, 3> used{};
    for_each_expr(body, [&](const ExprPtr& expr) {
        if (expr->op == Op::GridId || expr->op == Op::GridSize)
            used[static_cast<std::size_t>(expr->integer)] = true;
    });
    std::array<double, 3> scores{};
    for (const AccessPattern& access : accesses) {
        const double weight = (access.writes ? 1.5 : 1) * (1 << 3 * std::min(access.loops, 4));
        constexpr double worth[] = {0, 1, 0.5, 0.25, -1};
        for (int axis = 0; axis < 3; ++axis)
            scores[axis] += weight * worth[static_cast<int>(access.strides[axis])];
    }
    const auto better = [&](int a, int b) {
        return std::pair(used[a], scores[a]) > std::pair(used[b], scores[b]);
    };
    std::stable_sort(plan.axes.begin(), plan.axes.end(), better);
    // Between equals, the axis next to the first has the shorter stride.
    if (!better(plan.axes[1], plan.axes[2]) && plan.axes[2] == 1) std::swap(plan.axes[1], plan.axes[2]);
    plan.rank = std::max(static_cast<int>(std::count(used.begin(), used.end(), true)), 1);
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

struct Loops {
    bool diverge = false;
    bool gather = false;  ///< Whether a counted one that diverges also loads something else in each lane.
    bool search = false;  ///< The same for a while loop.
};

Loops loops_along(const Block& body, int axis) {
    const analysis::Variation variation(body, axis);
    Loops loops;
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

bool masks_stores(const Block& body, int axis) {
    const analysis::Variation variation(body, axis);
    return any_statement(body, [&](const Statement& statement) {
        return statement.kind == StatementKind::If && variation.diverges(statement) &&
               (contains(statement.body, StatementKind::Store) ||
                contains(statement.otherwise, StatementKind::Store));
    });
}

template <typename Test>
bool any_access(const Accesses& accesses, Test test) {
    return std::any_of(accesses.begin(), accesses.end(), test);
}

/// The contiguous loads that each point makes outside long loops.
int neighbours_read(const Accesses& accesses, int along) {
    int count = 0;
    for (const AccessPattern& access : accesses) {
        if (!access.writes && access.loops == 0 && access.strides[along] == Stride::Unit)
            count += access.repeats;
    }
    return count;
}

/// What the choice of a tile goes by.
struct Traits {
    std::size_t size = 0;
    Loops loops;
    bool shares_along = false;  ///< Whether a loop loads what all the points of a row need.
    bool shares_rows = false;   ///< The same for a column, where the rows can keep in step.
    bool strides_in_loop = false;
    bool is_filter = false;
    bool masks_stores = false;  ///< Whether neighbours may disagree about making a store.
};

Traits traits_of(const ScheduleChoice& plan, const Block& body, const Accesses& accesses) {
    const int along = plan.axes[0], across = plan.axes[1];
    const auto is_shared_in_loop = [&](int axis) {
        return any_access(accesses, [&](const AccessPattern& access) {
            return access.loops > 0 && !access.writes && access.strides[axis] == Stride::None;
        });
    };
    const Loops loops = loops_along(body, along);
    return {.size = size_of(body),
            .loops = loops,
            .shares_along = is_shared_in_loop(along),
            .shares_rows = plan.rank > 1 && !loops.diverge && is_shared_in_loop(across) &&
                           !loops_along(body, across).diverge,
            .strides_in_loop = any_access(accesses,
                                          [&](const AccessPattern& access) {
                                              return access.loops > 0 &&
                                                     access.strides[along] >= Stride::Near;
                                          }),
            .is_filter = plan.rank > 1 && neighbours_read(accesses, along) >= 9,
            .masks_stores = masks_stores(body, along)};
}

int cpu_lanes(const ScheduleChoice& plan, const Block& body, const Traits& traits, int float_lanes) {
    if (traits.loops.gather || (contains(body, StatementKind::Atomic) && traits.size < 200)) return 1;
    const int usual = std::clamp(float_lanes, 4, 8);
    if (traits.loops.search) return usual;
    // Each lane then needs a register for its address.
    if (traits.strides_in_loop && traits.size < 200) return 4;
    // Two registers' worth hides the latency of a loop's arithmetic.
    if (plan.has_long_loops) return 2 * usual;
    return float_lanes >= 16 && !traits.masks_stores ? 16 : usual;
}

void choose_cpu_tile(ScheduleChoice& plan, const Block& body, const Traits& traits, int float_lanes) {
    plan.lanes = cpu_lanes(plan, body, traits, float_lanes);
    if (traits.size < largest_widened / 4) plan.rows = traits.shares_rows ? 4 : traits.is_filter ? 2 : 1;
    // Each line of the cache that a column brings in is used before its neighbours can evict it.
    if (plan.transposes && !plan.has_long_loops && plan.lanes > 1 && traits.size < 200) {
        plan.lanes = 4;
        plan.rows = 8;
    }
}

void choose_gpu_tile(ScheduleChoice& plan, const Block& body, const Accesses& accesses,
                     const Traits& traits) {
    if (traits.loops.diverge) return;
    if (traits.strides_in_loop) {
        // Each work-item walks a row of its own, so its accesses can widen only along that row.
        const bool walks_row = any_access(accesses, [&](const AccessPattern& access) {
            return access.loops > 0 && access.follows_counter && access.strides[plan.axes[0]] >= Stride::Near;
        });
        if (walks_row && any_statement(body, can_unroll_for_wide_loads)) plan.unroll = 4;
        return;
    }
    std::size_t narrowest = 16;
    for (const AccessPattern& access : accesses) {
        if (access.strides[plan.axes[0]] == Stride::Unit) narrowest = std::min(narrowest, access.bytes);
    }
    // Stores that cannot be joined would each be spread over the whole tile's lines of the cache.
    if (traits.masks_stores && narrowest >= 4 && !traits.is_filter && !traits.shares_along) return;
    plan.lanes = std::min(static_cast<int>(std::bit_floor(16 / narrowest)), traits.size < 200 ? 16 : 4);
    if (plan.lanes == 1 && traits.shares_along) plan.lanes = 2;
    if (traits.size >= largest_widened / 4) return;
    plan.shares_loads = plan.lanes > 1 && (traits.shares_rows || traits.is_filter);
    plan.rows = traits.shares_rows || plan.transposes || traits.is_filter ? 4 : 1;
    if (traits.shares_rows && traits.size < 200) plan.lanes = std::min(2 * plan.lanes, 8);
}

}  // namespace

ScheduleChoice make_plan(const Block& body, const Kernel& kernel, const Formula& formula,
                         const manifest::Target& target, const transpiler::Schedule& fixed) {
    const bool on_cpu = target.kind == manifest::DeviceKind::Cpu;
    const Accesses accesses = analysis::find_accesses(body, formula);
    ScheduleChoice plan;
    order_axes(plan, body, accesses);
    const int along = plan.axes[0], across = plan.axes[1];
    plan.transposes = plan.rank > 1 && any_access(accesses, [&](const AccessPattern& access) {
                          return access.loops == 0 && access.strides[along] >= Stride::Near &&
                                 access.strides[across] == Stride::Unit;
                      });
    plan.has_long_loops = any_statement(body, [](const Statement& statement) {
        return is_loop(statement) && analysis::constant_trips(statement).value_or(10) > 9;
    });
    plan.can_widen = size_of(body) <= largest_widened && points_are_independent(body);
    if (plan.can_widen) {
        const Traits traits = traits_of(plan, body, accesses);
        if (on_cpu) choose_cpu_tile(plan, body, traits, target.float_lanes);
        if (target.kind == manifest::DeviceKind::Gpu) choose_gpu_tile(plan, body, accesses, traits);
        if (fixed.lanes > 0)
            plan.lanes = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(fixed.lanes, 16))));
        if (fixed.rows > 0 && plan.rank > 1) plan.rows = std::min(fixed.rows, 8);
    }
    if (target.kind != manifest::DeviceKind::Other) plan.bins = find_bins(body, kernel, on_cpu);
    const auto store = std::find_if(accesses.begin(), accesses.end(), [&](const AccessPattern& access) {
        return access.writes && access.strides[along] == Stride::Unit;
    });
    if (store != accesses.end() && !on_cpu)
        plan.phase = static_cast<int>((plan.lanes - store->offset % plan.lanes) % plan.lanes);

    plan.group = on_cpu            ? std::array{1, 1, 1}
                 : plan.rank == 1  ? std::array{256, 1, 1}
                 : plan.transposes ? std::array{16, 16, 1}
                 : plan.rows > 1   ? std::array{16, 8, 1}
                                   : std::array{32, 8, 1};
    if (fixed.group[0] > 0)
        plan.group = {fixed.group[0], std::max(fixed.group[1], 1), std::max(fixed.group[2], 1)};
    return plan;
}

bool scale_back(ScheduleChoice& plan, bool is_fixed) {
    if (plan.unrolled_levels > 0) {
        plan.unrolled_levels = plan.unrolled_levels > 1 ? 1 : 0;
    } else if (is_fixed || plan.lanes * plan.rows == 1) {
        return false;
    } else if (plan.rows > 1) {
        plan.rows = 1;
    } else {
        plan.lanes = plan.lanes > 4 ? plan.lanes / 2 : 1;
        plan.phase %= plan.lanes;
    }
    return true;
}

std::vector<transpiler::Schedule> alternatives(const ScheduleChoice& plan, const manifest::Target& target) {
    const bool on_cpu = target.kind == manifest::DeviceKind::Cpu;
    std::vector<transpiler::Schedule> schedules{{}};
    for (const int lanes : on_cpu ? std::vector{1, 4, 8, 16} : std::vector{1, 2, 4, 8}) {
        for (const int rows : {1, 2, 4, 8}) {
            const bool is_new = lanes != plan.lanes || rows != plan.rows,
                       near = rows <= 2 * plan.rows || plan.transposes;
            if (plan.can_widen && is_new && (rows == 1 || (plan.rank > 1 && near && lanes >= 4)))
                schedules.push_back({lanes, rows});
        }
    }
    using Groups = std::vector<std::array<int, 3>>;
    const Groups groups = plan.rank == 1
                              ? Groups{{64, 1, 1}, {128, 1, 1}, {512, 1, 1}}
                              : Groups{{8, 8, 1},  {8, 16, 1}, {16, 8, 1},  {16, 16, 1}, {32, 4, 1},
                                       {32, 8, 1}, {64, 4, 1}, {128, 1, 1}, {256, 1, 1}};
    for (const std::array<int, 3>& group : groups) {
        if (!on_cpu && group != plan.group) schedules.push_back({.group = group});
    }
    if (!on_cpu && plan.rank == 3) schedules.push_back({.group = {32, 4, 2}});
    return schedules;
}

}  // namespace clary::passes
