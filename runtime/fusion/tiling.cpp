#include "runtime/fusion/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <map>
#include <string>
#include <tuple>

#include "runtime/fusion/limits.hpp"

namespace clary::runtime::fusion {
namespace {

/// Along one dimension: the cells of `to` from `low` to `high` are made from those of `from` at `offset`.
struct Dependence {
    int to;
    int from;
    std::int64_t low;
    std::int64_t high;
    std::int64_t offset;

    auto operator<=>(const Dependence&) const = default;
};

/// By launch. With a `sign` of -1 the dimension is mirrored.
std::vector<std::set<Dependence>> dependences_along(const std::vector<Gather>& gathers, int dimension,
                                                    int sign) {
    std::vector<std::set<Dependence>> launches;
    for (const Gather& gather : gathers) {
        std::set<Dependence>& found = launches.emplace_back();
        const auto add = [&](const Write& write, const Read& read) {
            for (const Box& box : read.cells) {
                const std::int64_t a = sign * box.low[dimension], b = sign * box.high[dimension];
                found.insert(
                    {write.field, read.field, std::min(a, b), std::max(a, b), sign * read.offset[dimension]});
            }
        };
        for (const Part& part : gather.parts) {
            for (const Write& write : part.writes) {
                for_each_read(part, [&](const Read& read) { add(write, read); });
            }
        }
    }
    return launches;
}

/// How far below a tile's middle the cells lie that it comes from, after each number of cycles. It follows
/// the needed cells backwards, so that what a boundary kernel reads counts once, and not in every cycle.
std::vector<std::int64_t> halos_below(const std::vector<std::set<Dependence>>& launches, std::size_t fields,
                                      std::int64_t extent, std::size_t cycles) {
    std::set<std::int64_t> ends, starts;
    for (const std::set<Dependence>& launch : launches) {
        for (const Dependence& each : launch) ends.insert({each.low, each.high});
    }
    // Farther from the ends than any halo, one start is like the next.
    constexpr std::int64_t near = limits::gpu::widest_halo + 2;
    for (const std::int64_t end : ends) {
        for (std::int64_t start = end - 1; start <= end + near; ++start) starts.insert(modulo(start, extent));
    }
    std::vector<std::int64_t> halos(cycles);
    for (const std::int64_t start : starts) {
        std::vector<std::int64_t> lowest(fields, start), before;
        for (std::int64_t& halo : halos) {
            for (auto launch = launches.rbegin(); launch != launches.rend(); ++launch) {
                before = lowest;
                for (const auto& [to, from, low, high, offset] : *launch) {
                    const std::int64_t within = modulo(lowest[to] - low, extent);
                    const std::int64_t first = lowest[to] + (within <= high - low ? 0 : extent - within);
                    before[from] = std::min(before[from], first + offset);
                }
                lowest.swap(before);
            }
            halo = std::max(halo, start - std::ranges::min(lowest));
        }
    }
    return halos;
}

std::vector<bool> find_overwritten(const Dataflow& flow, const std::vector<Gather>& gathers) {
    std::vector<bool> is_read(flow.fields.size()), is_overwritten(flow.fields.size());
    for (const Gather& gather : gathers) {
        for (const Part& part : gather.parts) {
            for_each_read(part, [&](const Read& read) { is_read[read.field] = true; });
        }
        for (const Part& part : gather.bulk.parts) {
            for (const Write& write : part.writes) {
                if (!is_read[write.field] && !write.depends_on_data) is_overwritten[write.field] = true;
            }
        }
    }
    return is_overwritten;
}

/// Tries each patch, group and depth on a model of the time that a pass takes.
class TilingChooser {
public:
    TilingChooser(const Dataflow& flow, const std::vector<Gather>& gathers, const GpuShape& gpu)
        : flow_(flow), gathers_(gathers), gpu_(gpu) {
        const std::size_t cycles = limits::gpu::most_depth / gathers.size();
        for (int dimension = 0; dimension < 3; ++dimension) {
            for (const int side : {0, 1}) {
                halos_[dimension][side] =
                    halos_below(dependences_along(gathers, dimension, 1 - 2 * side), flow.fields.size(),
                                flow.layout.extents[dimension], cycles);
            }
        }
        best_.is_overwritten = find_overwritten(flow, gathers);
        count_costs();
    }

    Tiling run() {
        for (const auto& [items, cell_registers] : limits::gpu::group_sizes) {
            items_ =
                static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::min(gpu_.largest_group, items)));
            try_patches(std::min(cell_registers / registers_, limits::gpu::most_cells));
        }
        if (best_.passes.empty())
            throw Refusal("the loop reaches too far, or keeps too much for each point, to fit a work-group");
        return std::move(best_);
    }

private:
    void count_costs() {
        for (int field = 0; field < std::ssize(flow_.fields); ++field) {
            const auto size = static_cast<std::int64_t>(flow_.element_size(field));
            registers_ += divide_up(size, 4);
            bytes_ += static_cast<double>(size) * (best_.is_overwritten[field] ? 0.5 : 2);
        }
        std::set<std::pair<int, std::int64_t>> tables;
        for (std::size_t position = 0; position < gathers_.size(); ++position) {
            const CycleLaunch& launch = flow_.cycle[position];
            const Bulk& bulk = gathers_[position].bulk;
            operations_ += bulk.operations;
            code_ += bulk.operations + 4 * std::ssize(gathers_[position].parts);
            for (int node = 0; bulk.piece != nullptr && node < std::ssize(launch.nodes()); ++node) {
                if (launch.nodes()[node].op != manifest::NodeOp::Load ||
                    flow_.layout.array_of[position][node] >= 0)
                    continue;
                const std::optional<Linear> index = safe_index(launch, *bulk.piece, node);
                const Span span = span_of(launch, node);
                const bool fills_space =
                    !index || std::ranges::count(index->factors, 0) <= 3 - flow_.layout.rank;
                if (!fills_space || !tables.emplace(span.buffer, span.first).second) continue;
                registers_ += divide_up(static_cast<std::int64_t>(span.element_size), 4);
                bytes_ += static_cast<double>(span.element_size);
            }
        }
    }

    void try_patches(std::int64_t most_cells) {
        const int rank = flow_.layout.rank;
        for (const std::int64_t x : {1, 2, 4, 8, 16}) {
            for (const std::int64_t y : {1, 2, 3, 4, 6, 8, 12}) {
                for (const std::int64_t z : {1, 2, 3, 4}) {
                    const bool fits =
                        x * y * z <= most_cells && x * y * z * code_ <= limits::gpu::most_operations;
                    if (fits && (rank > 1 ? x <= 4 : y == 1) && (rank > 2 || z == 1)) try_patch({x, y, z});
                }
            }
        }
    }

    void try_patch(const Point& patch) {
        std::int64_t local_accesses = 0;
        std::map<std::string, std::int64_t> bytes_by_type;
        for (const Gather& gather : gathers_) {
            std::map<std::string, std::int64_t> bytes;
            for (const auto& [field, cell] : shared_cells(gather.parts, patch)) {
                const Span& span = flow_.layout.arrays[flow_.fields[field].array].span;
                bytes[span.type] += static_cast<std::int64_t>(span.element_size);
                bytes_by_type[span.type] = std::max(bytes_by_type[span.type], bytes[span.type]);
            }
            local_accesses += 2 * std::ssize(shared_cells(gather.bulk.parts, patch));
        }
        std::int64_t local_bytes = 0;
        for (const auto& [type, bytes] : bytes_by_type) local_bytes += bytes * items_;
        if (local_bytes > gpu_.local_bytes) return;
        const int rank = flow_.layout.rank;
        for (std::int64_t x = std::min<std::int64_t>(4, items_); x <= items_; x *= 2) {
            for (std::int64_t y = 1; x * y <= items_; y *= 2) {
                const Point group{x, y, items_ / x / y};
                if ((rank > 1 || y == 1) && (rank > 2 || group[2] == 1))
                    try_group(patch, group, local_accesses);
            }
        }
    }

    std::optional<Pass> pass_of(const Point& patch, const Point& group, std::size_t cycles) const {
        Pass pass{.tiles = 1};
        for (int dimension = 0; dimension < 3; ++dimension) {
            // A row of a patch is loaded and stored as vectors.
            const std::int64_t unit = dimension == 0 ? std::min<std::int64_t>(patch[0], 4) : 1;
            const std::int64_t low = halos_[dimension][0][cycles - 1],
                               high = halos_[dimension][1][cycles - 1];
            pass.halo[dimension] = divide_up(low, unit) * unit;
            pass.middle[dimension] =
                floor_divide(patch[dimension] * group[dimension] - pass.halo[dimension] - high, unit) * unit;
            if (pass.middle[dimension] <= 0 || std::max(low, high) > limits::gpu::widest_halo)
                return std::nullopt;
            pass.tiles *= divide_up(flow_.layout.extents[dimension], pass.middle[dimension]);
        }
        return pass;
    }

    void try_group(const Point& patch, const Point& group, std::int64_t local_accesses) {
        using namespace limits::gpu;
        const auto real = [](auto number) { return static_cast<double>(number); };
        const double cells = real(volume_of(patch) * items_);
        double inner_share = 1;
        for (int dimension = 0; dimension < flow_.layout.rank; ++dimension) {
            const double extent = real(flow_.layout.extents[dimension]);
            inner_share *= std::max(1 - 2 * real(patch[dimension] * group[dimension]) / extent, 0.0);
        }
        // Tiles at the borders take about twice as long, and short rows waste part of each line of the cache.
        const double cycle = (2 - inner_share) * cells * real(operations_) / operations_rate +
                             real(local_accesses * items_) / local_accesses_rate +
                             real(gathers_.size()) * barrier_cost;
        const double transfer = cells * bytes_ / bytes_rate * (1 + 8 / real(patch[0] * group[0]));
        std::vector<Pass> passes;
        std::size_t best_cycles = 0;
        while (passes.size() < halos_[0][0].size()) {
            std::optional<Pass> pass = pass_of(patch, group, passes.size() + 1);
            if (!pass) break;
            // Much of the halo comes from the cache, and none of it is stored.
            const double traffic = 0.3 + 0.7 * real(volume_of(pass->middle)) / cells;
            const double waves = real(divide_up(pass->tiles, gpu_.compute_units)),
                         cycles = real(passes.size() + 1);
            pass->time = launch_cost + waves * (transfer * traffic + cycles * cycle);
            passes.push_back(*pass);
            if (pass->time / cycles >= best_time_ || passes.size() * gathers_.size() < 2) continue;
            best_time_ = pass->time / cycles;
            best_cycles = passes.size();
        }
        if (best_cycles == 0) return;
        std::tie(best_.patch, best_.group, best_.passes, best_.best_cycles) =
            std::tie(patch, group, passes, best_cycles);
    }

    const Dataflow& flow_;
    const std::vector<Gather>& gathers_;
    const GpuShape& gpu_;
    std::int64_t items_ = 0;                                         ///< In the groups that are being tried.
    std::array<std::array<std::vector<std::int64_t>, 2>, 3> halos_;  ///< By dimension, side and cycles.
    // For each cell.
    std::int64_t registers_ = 0;
    double bytes_ = 0;
    std::int64_t operations_ = 0;
    std::int64_t code_ = 0;

    Tiling best_;
    double best_time_ = std::numeric_limits<double>::infinity();
};

}  // namespace

std::vector<std::size_t> Tiling::split(std::size_t cycles) const {
    std::size_t best_count = 0;
    double best_time = std::numeric_limits<double>::infinity();
    for (std::size_t count = 2; count <= cycles; count += 2) {
        const std::size_t shorter = cycles / count, longer_ones = cycles % count;
        if (shorter + (longer_ones > 0 ? 1 : 0) > passes.size()) continue;
        double time = static_cast<double>(count - longer_ones) * passes[shorter - 1].time;
        if (longer_ones > 0) time += static_cast<double>(longer_ones) * passes[shorter].time;
        if (time < best_time) std::tie(best_time, best_count) = std::tie(time, count);
    }
    std::vector<std::size_t> lengths;
    for (std::size_t pass = 0; pass < best_count; ++pass) lengths.push_back((cycles + pass) / best_count);
    return lengths;
}

std::size_t Tiling::fewest_cycles(double slack) const {
    const auto each = [&](std::size_t cycles) {
        return passes[cycles - 1].time / static_cast<double>(cycles);
    };
    std::size_t cycles = 1;
    while (cycles < best_cycles && each(cycles) > slack * each(best_cycles)) ++cycles;
    return cycles;
}

std::vector<Point> cells_of_patch(const Point& patch) {
    std::vector<Point> cells;
    for (std::int64_t index = 0; index < volume_of(patch); ++index)
        cells.push_back({index % patch[0], index / patch[0] % patch[1], index / patch[0] / patch[1]});
    return cells;
}

SharedCells shared_cells(const std::vector<Part>& parts, const Point& patch) {
    std::set<std::pair<int, Point>> offsets;
    for (const Part& part : parts)
        for_each_read(part, [&](const Read& read) { offsets.emplace(read.field, read.offset); });
    SharedCells shared;
    for (const Point& cell : cells_of_patch(patch)) {
        for (const auto& [field, offset] : offsets) {
            Point moved{}, within{};
            for (int dimension = 0; dimension < 3; ++dimension) {
                moved[dimension] = cell[dimension] + offset[dimension];
                within[dimension] = modulo(moved[dimension], patch[dimension]);
            }
            if (within != moved) shared.emplace(field, within);
        }
    }
    return shared;
}

Tiling choose_tiling(const Dataflow& flow, const std::vector<Gather>& gathers, const GpuShape& gpu) {
    return TilingChooser(flow, gathers, gpu).run();
}

}  // namespace clary::runtime::fusion
