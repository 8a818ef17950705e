#include "runtime/fusion/wavefront.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/fusion/limits.hpp"

namespace clary::runtime::fusion {

Wavefront::Wavefront(const Dataflow& flow, std::int64_t slab_bytes)
    : dimension_(flow.layout.rank - 1),
      rows_(flow.layout.extents[dimension_]),
      slab_rows_(std::max<std::int64_t>(slab_bytes / divide_up(bytes_in_use(flow.cycle), rows_), 1)) {
    for (std::size_t position = 0; position < flow.cycle.size(); ++position) {
        const CycleLaunch& launch = flow.cycle[position];
        Cut cut = measure(flow.launches[position], -1, {});
        if (const int axis = launch.window_axis; axis >= 0) {
            const Cut windows =
                measure(flow.launches[position], axis, {launch.grid[axis], launch.window_unit});
            if (windows.reach + windows.unit <= cut.reach) cut = windows;
        }
        if (cut.reach > rows_ / 4) {
            throw Refusal(
                launch,
                "reaches rows that are far apart, so a CPU cannot run it on one slab of them at a time");
        }
        cuts_.push_back(cut);
        slab_rows_ = std::max(slab_rows_, cut.unit);
    }
    // The rows by which the launches lag have to stay in the cache too.
    const std::int64_t most_lag = std::min(rows_ / 2, std::max<std::int64_t>(3 * slab_rows_, 8));
    const std::vector<std::int64_t> lag = lags(std::max(limits::cpu::slab_depth, 2 * cuts_.size()));
    depth_ = std::ranges::upper_bound(lag, most_lag) - lag.begin();
    depth_ -= depth_ % cuts_.size();
    if (depth_ < 2)
        throw Refusal("the loop's arrays have too few rows, or too long ones, to be cut into slabs");
}

Wavefront::Cut Wavefront::measure(const LaunchFlow& flow, int axis, Cut cut) const {
    const auto first_id = [&](std::size_t piece) {
        return axis < 0 ? 0 : flow.pieces[piece].points.low[axis];
    };
    std::int64_t largest = 0;
    for (std::size_t piece = 0; piece < flow.pieces.size(); ++piece) {
        for (const Touch& touch : flow.touches[piece]) {
            if (!touch.writes || touch.cells.volume() <= largest) continue;
            largest = touch.cells.volume();
            cut.shift = touch.cells.low[dimension_] - first_id(piece);
        }
    }
    for (std::size_t piece = 0; piece < flow.pieces.size(); ++piece) {
        for (const Touch& touch : flow.touches[piece]) {
            const std::int64_t straight = touch.cells.low[dimension_] - first_id(piece) - cut.shift;
            const std::int64_t distance = nearest(straight, rows_);
            std::int64_t reach = std::abs(distance);
            if (axis < 0 || touch.placement.dimensions[axis] != dimension_) {
                const std::int64_t ids = axis < 0 ? 1 : flow.pieces[piece].points.side(axis);
                reach = std::max(std::abs(distance + touch.cells.side(dimension_) - 1),
                                 std::abs(distance - ids + 1));
            }
            cut.wraps = cut.wraps || distance != straight;
            cut.reach = std::max(cut.reach, reach);
            if (touch.writes) cut.write_reach = std::max(cut.write_reach, reach);
        }
    }
    return cut;
}

/// Two launches lie at least as far apart as the rows of any two of their units that share an element.
std::vector<std::int64_t> Wavefront::lags(std::size_t count) const {
    std::vector<std::int64_t> lag(count);
    for (std::size_t later = 1; later < count; ++later) {
        for (std::size_t earlier = later - std::min(later, cuts_.size()); earlier < later; ++earlier) {
            const Cut &a = cuts_[earlier % cuts_.size()], &b = cuts_[later % cuts_.size()];
            const std::int64_t apart =
                std::max(a.write_reach + b.reach, a.reach + b.write_reach) + std::max(a.unit, b.unit) - 1;
            lag[later] = std::max(lag[later], lag[earlier] + apart);
        }
    }
    return lag;
}

void Wavefront::order(std::size_t count, const Run& run) const {
    const std::vector<std::int64_t> lag = lags(count);
    // The first id whose unit is at this row or later.
    const auto id_at = [&](std::size_t launch, std::int64_t row) {
        const Cut& cut = cuts_[launch % cuts_.size()];
        return std::clamp<std::int64_t>(divide_up(row - cut.shift, cut.unit) * cut.unit, 0, cut.size);
    };
    const auto run_ids = [&](std::size_t launch, std::int64_t start, std::int64_t stop) {
        const bool is_whole = stop - start == cuts_[launch % cuts_.size()].size;
        if (start < stop) run(launch, is_whole ? std::nullopt : std::optional(Ids{start, stop}));
    };
    // Where the last rows feed the first, each launch leaves a wedge at both ends until the slabs are done.
    const bool wraps = std::ranges::any_of(cuts_, &Cut::wraps);
    std::vector<std::int64_t> first(count), next(count), last(count);
    for (std::size_t launch = 0; launch < count; ++launch) {
        first[launch] = next[launch] = wraps ? id_at(launch, lag[launch]) : 0;
        last[launch] = wraps ? std::max(id_at(launch, rows_ - lag[launch]), first[launch])
                             : cuts_[launch % cuts_.size()].size;
    }
    for (std::int64_t front = slab_rows_; next != last; front += slab_rows_) {
        for (std::size_t launch = 0; launch < count; ++launch) {
            const std::int64_t stop = front >= rows_ + lag.back()
                                          ? last[launch]
                                          : std::min(id_at(launch, front - lag[launch]), last[launch]);
            run_ids(launch, next[launch], stop);
            next[launch] = std::max(next[launch], stop);
        }
    }
    for (std::size_t launch = 0; launch < count; ++launch) {
        run_ids(launch, 0, first[launch]);
        run_ids(launch, last[launch], cuts_[launch % cuts_.size()].size);
    }
}

}  // namespace clary::runtime::fusion
