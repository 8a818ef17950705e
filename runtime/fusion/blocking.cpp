#include "runtime/fusion/blocking.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>
#include <utility>

#include "runtime/fusion/limits.hpp"

namespace clary::runtime::fusion {
namespace {

/// What the order of the blocks has to know of a launch.
struct Sweep {
    std::set<int> written;
    std::map<int, Point> reach;  ///< By field: how far from a cell it is read.
    std::vector<Box> bulk;       ///< These and the rest are disjoint, and hold each cell that it writes.
    std::vector<Box> rest;
};

Box moved(Box box, const Point& by, std::int64_t times) {
    for (int dimension = 0; dimension < 3; ++dimension) {
        box.low[dimension] += times * by[dimension];
        box.high[dimension] += times * by[dimension];
    }
    return box;
}

std::vector<Box> bulk_cells(const Dataflow& flow, const Gather& gather) {
    std::optional<Box> inside = box_of(flow.layout.extents);
    // The bulk's code does not go round the circle.
    for (const Part& part : gather.bulk.parts) {
        for_each_read(part, [&](const Read& read) {
            const Box array = box_of(flow.layout.arrays[flow.fields[read.field].array].extents);
            if (inside) inside = intersection(*inside, moved(array, read.offset, -1));
        });
    }
    if (gather.bulk.piece == nullptr || !inside) return {};
    return difference({*inside}, gather.exceptions);
}

/// A launch runs in place, cell by cell, though one of its points may write cells that are far apart.
void check_order(const Dataflow& flow, std::size_t position, const std::vector<Part>& parts) {
    const auto check = [&](const Read& read, const Write& write) {
        if (read.field != write.field || read.offset == Point{}) return;
        for (const Box& box : read.cells) {
            for (const Box& cells : on_circles(moved(box, read.offset, 1), flow.layout.extents)) {
                if (std::ranges::any_of(write.cells,
                                        [&](const Box& one) { return intersection(cells, one).has_value(); }))
                    throw Refusal(flow.cycle[position], write.node,
                                  "moves values of {} from one element to another, and also overwrites them");
            }
        }
    };
    for (const Part& reader : parts) {
        for (const Part& writer : parts) {
            for (const Write& write : writer.writes)
                for_each_read(reader, [&](const Read& read) { check(read, write); });
        }
    }
}

Sweep sweep_of(const Dataflow& flow, const Gather& gather) {
    Sweep sweep{.bulk = bulk_cells(flow, gather)};
    for (const Part& part : gather.parts) {
        for (const Write& write : part.writes) {
            sweep.written.insert(write.field);
            const std::vector<Box> fresh = difference(difference(write.cells, sweep.bulk), sweep.rest);
            sweep.rest.insert(sweep.rest.end(), fresh.begin(), fresh.end());
        }
        for_each_read(part, [&](const Read& read) {
            Point& reach = sweep.reach[read.field];
            for (int dimension = 0; dimension < 3; ++dimension)
                reach[dimension] = std::max(reach[dimension], std::abs(read.offset[dimension]));
        });
    }
    merge(sweep.rest);
    return sweep;
}

/// By launch. Two lie at least as far apart as a cell that one writes is from the other's cells that read it.
std::vector<Point> lags_of(const std::vector<Sweep>& sweeps, std::size_t count) {
    std::vector<Point> lags(count);
    for (std::size_t later = 1; later < count; ++later) {
        lags[later] = lags[later - 1];
        for (std::size_t earlier = later - std::min(later, sweeps.size()); earlier < later; ++earlier) {
            for (const auto& [reader, writer] : {std::pair{earlier, later}, {later, earlier}}) {
                for (const auto& [field, reach] : sweeps[reader % sweeps.size()].reach) {
                    if (!sweeps[writer % sweeps.size()].written.contains(field)) continue;
                    for (int dimension = 0; dimension < 3; ++dimension)
                        lags[later][dimension] =
                            std::max(lags[later][dimension], lags[earlier][dimension] + reach[dimension]);
                }
            }
        }
        lags[later][0] = divide_up(lags[later][0], limits::cpu::line_cells) * limits::cpu::line_cells;
    }
    return lags;
}

class BlockPlanner {
public:
    BlockPlanner(const Dataflow& flow, const std::vector<Gather>& gathers)
        : extents_(flow.layout.extents), slowest_(flow.layout.rank - 1) {
        for (std::size_t position = 0; position < gathers.size(); ++position) {
            check_order(flow, position, gathers[position].parts);
            sweeps_.push_back(sweep_of(flow, gathers[position]));
        }
        const auto bulky =
            std::ranges::count_if(sweeps_, [](const Sweep& sweep) { return !sweep.bulk.empty(); });
        const std::size_t cycles =
            std::max<std::size_t>(limits::cpu::block_depth / std::max<std::ptrdiff_t>(bulky, 1), 1);
        lags_ = lags_of(sweeps_, cycles * sweeps_.size());
        choose_block(std::max<std::int64_t>(bytes_in_use(flow.cycle) / volume_of(extents_), 1));
    }

    Blocking run(std::int64_t cores) {
        const std::int64_t unit = slowest_ == 0 ? limits::cpu::line_cells : 1,
                           units = extents_[slowest_] / unit;
        const auto fits = [&](std::int64_t bands, std::int64_t lag) {
            return 2 * lag < units / bands * unit;
        };
        while (!lags_.empty() && !fits(cores, lags_.back()[slowest_]))
            lags_.resize(lags_.size() - sweeps_.size());
        if (lags_.size() < 2)
            throw Refusal("the loop's arrays have too few rows to give each core a band of them");
        std::int64_t bands = cores;
        while (bands < cores * limits::cpu::bands_per_core && fits(bands + cores, 4 * lags_.back()[slowest_]))
            bands += cores;

        Blocking blocking{lags_.size(), static_cast<std::size_t>(bands)};
        const auto border = [&](std::int64_t band) {
            return band == bands ? extents_[slowest_] : units * band / bands * unit;
        };
        for (std::int64_t band = 0; band < bands; ++band)
            blocking.lists.push_back(jobs_between(border(band), border(band + 1), 1));
        for (std::int64_t band = 0; band < bands; ++band)
            blocking.lists.push_back(jobs_between(border(band), border(band), -1));
        return blocking;
    }

private:
    void choose_block(std::int64_t cell_bytes) {
        using namespace limits::cpu;
        std::int64_t cells = block_bytes / cell_bytes;
        for (int dimension = 0; dimension <= slowest_; ++dimension) {
            const bool is_row = dimension == 0 && slowest_ > 0;
            const auto fair = static_cast<std::int64_t>(std::pow(cells, 1.0 / (slowest_ + 1 - dimension)));
            const std::int64_t step = divide_up(lags_.back()[dimension], std::ssize(lags_));
            const std::int64_t side = std::max({is_row ? longest_row : fair, 4 * step, std::int64_t{1}});
            const std::int64_t unit = dimension == 0 ? line_cells : 1;
            block_[dimension] = dimension < slowest_ && side >= extents_[dimension]
                                    ? extents_[dimension]
                                    : divide_up(side, unit) * unit;
            cells /= block_[dimension];
        }
    }

    /// Of a launch, with places past an end where they go round the circle. A band `narrows` by 1, a wedge by
    /// -1.
    Box range_of(const Point& lag, std::int64_t begin, std::int64_t end, int narrows) const {
        Box range = moved(box_of(extents_), lag, 1);
        range.low[slowest_] = begin + narrows * lag[slowest_];
        range.high[slowest_] = end - narrows * lag[slowest_] - 1;
        return range;
    }

    std::vector<Job> jobs_between(std::int64_t begin, std::int64_t end, int narrows) const {
        std::vector<Point> lags = lags_;
        for (int dimension = 0; dimension < slowest_; ++dimension) {
            if (block_[dimension] != extents_[dimension]) continue;
            for (Point& lag : lags) lag[dimension] = 0;
        }
        const Point last = moved(range_of(lags.back(), begin, end, narrows), lags.back(), 1).high;
        Point first{};
        first[slowest_] = begin;
        std::vector<Job> jobs;
        for (std::int64_t z = first[2]; z <= last[2]; z += block_[2]) {
            for (std::int64_t y = first[1]; y <= last[1]; y += block_[1]) {
                for (std::int64_t x = first[0]; x <= last[0]; x += block_[0]) {
                    const Box block = moved(box_of(block_), {x, y, z}, 1);
                    for (std::size_t launch = 0; launch < lags.size(); ++launch) {
                        const Point& lag = lags[launch];
                        if (const auto cells =
                                intersection(moved(block, lag, -1), range_of(lag, begin, end, narrows)))
                            add_jobs(jobs, launch, *cells);
                    }
                }
            }
        }
        return jobs;
    }

    void add_jobs(std::vector<Job>& jobs, std::size_t launch, const Box& unrolled) const {
        const Sweep& sweep = sweeps_[launch % sweeps_.size()];
        for (const Box& cells : on_circles(unrolled, extents_)) {
            for (const bool is_bulk : {true, false}) {
                for (const Box& region : is_bulk ? sweep.bulk : sweep.rest) {
                    const std::optional<Box> both = intersection(cells, region);
                    if (!both) continue;
                    Job& job = jobs.emplace_back(Job{static_cast<std::int32_t>(launch), is_bulk ? 1 : 0});
                    std::ranges::copy(both->low, job.low.begin());
                    std::ranges::copy(both->high, job.high.begin());
                }
            }
        }
    }

    Point extents_;
    int slowest_;
    std::vector<Sweep> sweeps_;
    std::vector<Point> lags_;
    Point block_{1, 1, 1};
};

}  // namespace

Blocking plan_blocking(const Dataflow& flow, const std::vector<Gather>& gathers, std::int64_t cores) {
    return BlockPlanner(flow, gathers).run(cores);
}

}  // namespace clary::runtime::fusion
