#include "runtime/fusion/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <map>
#include <string>
#include <tuple>

#include "runtime/fusion/halos.hpp"
#include "runtime/fusion/limits.hpp"
#include "runtime/fusion/pipeline.hpp"

namespace clary::runtime::fusion {
namespace {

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

template <typename Number>
double real(Number number) {
    return static_cast<double>(number);
}

/// The cells, as their own work-items see them, that a patch reads outside itself at this offset.
std::vector<Point> cells_beyond(const Point& patch, const Point& offset) {
    std::vector<Point> cells;
    for (const Point& cell : cells_of_patch(patch)) {
        Point moved{}, within{};
        for (int dimension = 0; dimension < 3; ++dimension) {
            moved[dimension] = cell[dimension] + offset[dimension];
            within[dimension] = modulo(moved[dimension], patch[dimension]);
        }
        if (within != moved) cells.push_back(within);
    }
    return cells;
}

/// Tries each patch, group and depth on a model of the time that a pass takes.
class TilingChooser {
public:
    TilingChooser(const Dataflow& flow, const std::vector<Gather>& gathers, const GpuShape& gpu)
        : flow_(flow),
          gathers_(gathers),
          gpu_(gpu),
          halos_(find_halos(flow, gathers, limits::gpu::most_depth / gathers.size())) {
        best_.is_overwritten = find_overwritten(flow, gathers);
        count_costs();
    }

    Tiling run() {
        for (const auto& [items, cell_registers, plane_registers] : limits::gpu::group_sizes) {
            items_ =
                static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::min(gpu_.largest_group, items)));
            try_patches(std::min(cell_registers / (registers_ + table_registers_), limits::gpu::most_cells));
            if (flow_.layout.rank == 3) try_marches(plane_registers);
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
            // The tiles at the borders have their own copy of each function, also of those that the bulk
            // skips.
            for (const manifest::Node& node : launch.nodes()) code_ += node.extra_cost;
            for (int node = 0; bulk.piece != nullptr && node < std::ssize(launch.nodes()); ++node) {
                if (launch.nodes()[node].op != manifest::NodeOp::Load ||
                    flow_.layout.array_of[position][node] >= 0)
                    continue;
                const std::optional<Linear> index = safe_index(launch, *bulk.piece, node);
                const Span span = span_of(launch, node);
                const bool fills_space =
                    !index || std::ranges::count(index->factors, 0) <= 3 - flow_.layout.rank;
                if (!fills_space || !tables.emplace(span.buffer, span.first).second) continue;
                table_registers_ += divide_up(static_cast<std::int64_t>(span.element_size), 4);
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

    /// `sides` are the tile's.
    std::optional<Pass> pass_of(const Point& patch, const Point& sides, std::size_t cycles) const {
        Pass pass{.tiles = 1};
        for (int dimension = 0; dimension < 3; ++dimension) {
            // A row of a patch is loaded and stored as vectors.
            const std::int64_t unit = dimension == 0 ? std::min(patch[0], array_alignment) : 1;
            const std::int64_t low = halos_[cycles - 1].low[dimension],
                               high = halos_[cycles - 1].high[dimension];
            pass.halo[dimension] = divide_up(low, unit) * unit;
            pass.middle[dimension] =
                floor_divide(sides[dimension] - pass.halo[dimension] - high, unit) * unit;
            if (pass.middle[dimension] <= 0 || std::max(low, high) > limits::gpu::widest_halo)
                return std::nullopt;
            pass.tiles *= divide_up(flow_.layout.extents[dimension], pass.middle[dimension]);
        }
        return pass;
    }

    /// Much of the halo comes from the cache, and none of it is stored. Short rows waste part of each line.
    double transfer_time(const Point& sides, const Pass& pass) const {
        const double cells = 0.3 * real(volume_of(sides)) + 0.7 * real(volume_of(pass.middle));
        return cells * bytes_ / limits::gpu::bytes_rate * (1 + 8 / real(sides[0]));
    }

    void try_marches(std::int64_t plane_registers) {
        for (std::size_t cycles = gathers_.size() > 1 ? 1 : 2; cycles <= halos_.size(); ++cycles) {
            const Pipeline pipeline = plan_pipeline(gathers_, flow_.fields.size(), cycles);
            const std::int64_t lag = pipeline.stages.back().lag;
            // A field has one plane in the making, besides those that are kept.
            std::int64_t registers = registers_ + table_registers_ * (lag + 2);
            for (const Version& version : pipeline.versions)
                registers += version.oldest *
                             divide_up(static_cast<std::int64_t>(flow_.element_size(version.field)), 4);
            if (registers > plane_registers || lag > limits::gpu::widest_halo) return;
            for (const std::int64_t x : {1, 2, 4}) {
                for (const std::int64_t y : {1, 2, 3, 4, 6, 8, 12}) {
                    if (x * y * registers <= plane_registers &&
                        x * y * code_ * static_cast<std::int64_t>(cycles) <= limits::gpu::most_operations)
                        try_march(pipeline, {x, y, 1}, cycles);
                }
            }
        }
    }

    void try_march(const Pipeline& pipeline, const Point& patch, std::size_t cycles) {
        using namespace limits::gpu;
        std::set<std::tuple<int, std::int64_t, Point>> shared;
        std::int64_t local_bytes = 0;
        for (std::size_t position = 0; position < pipeline.stages.size(); ++position) {
            const Stage& stage = pipeline.stages[position];
            for (const Part& part : gathers_[position % gathers_.size()].parts) {
                for_each_read(part, [&](const Read& read) {
                    for (const Point& cell : cells_beyond(patch, {read.offset[0], read.offset[1], 0})) {
                        if (shared
                                .emplace(stage.inputs[read.field],
                                         pipeline.age(stage, read.field, read.offset), cell)
                                .second)
                            local_bytes += static_cast<std::int64_t>(flow_.element_size(read.field)) * items_;
                    }
                });
            }
        }
        if (local_bytes > gpu_.local_bytes) return;
        // Each stage also tests its cells' places, and passes their planes on.
        const double operations =
            real(volume_of(patch) * items_) * (real(cycles * operations_) + 5 * real(pipeline.stages.size()));
        const double step = operations / operations_rate +
                            real(2 * std::ssize(shared) * items_) / local_accesses_rate + 2 * barrier_cost;
        const std::int64_t planes = flow_.layout.extents[2],
                           rim = halos_[cycles - 1].low[2] + halos_[cycles - 1].high[2];
        for (std::int64_t x = std::min<std::int64_t>(4, items_); x <= items_; x *= 2) {
            for (std::int64_t parts = 1; parts <= std::min(planes, most_marches); ++parts) {
                const Point group{x, items_ / x, 1},
                    sides{patch[0] * x, patch[1] * group[1], divide_up(planes, parts) + rim};
                std::optional<Pass> pass = pass_of(patch, sides, cycles);
                if (!pass) break;
                // Two groups share a compute unit, and one alone is little faster.
                const double waves = 2 * real(divide_up(pass->tiles, 2 * gpu_.compute_units));
                pass->time = launch_cost + waves * (transfer_time(sides, *pass) + real(sides[2] + 2) * step);
                if (pass->time / real(cycles) >= best_time_) continue;
                best_time_ = pass->time / real(cycles);
                std::vector<Pass> passes(cycles, *pass);
                std::tie(best_.patch, best_.group, best_.marches, best_.passes, best_.best_cycles) =
                    std::tuple(patch, group, true, passes, cycles);
            }
        }
    }

    void try_group(const Point& patch, const Point& group, std::int64_t local_accesses) {
        using namespace limits::gpu;
        const Point sides{patch[0] * group[0], patch[1] * group[1], patch[2] * group[2]};
        const double cells = real(volume_of(patch) * items_);
        double inner_share = 1;
        for (int dimension = 0; dimension < flow_.layout.rank; ++dimension) {
            const double extent = real(flow_.layout.extents[dimension]);
            inner_share *= std::max(1 - 2 * real(sides[dimension]) / extent, 0.0);
        }
        // Tiles at the borders take about twice as long.
        const double cycle = (2 - inner_share) * cells * real(operations_) / operations_rate +
                             real(local_accesses * items_) / local_accesses_rate +
                             real(gathers_.size()) * barrier_cost;
        std::vector<Pass> passes;
        std::size_t best_cycles = 0;
        while (passes.size() < halos_.size()) {
            std::optional<Pass> pass = pass_of(patch, sides, passes.size() + 1);
            if (!pass) break;
            const double waves = real(divide_up(pass->tiles, gpu_.compute_units)),
                         cycles = real(passes.size() + 1);
            pass->time = launch_cost + waves * (transfer_time(sides, *pass) + cycles * cycle);
            passes.push_back(*pass);
            if (pass->time / cycles >= best_time_ || passes.size() * gathers_.size() < 2) continue;
            best_time_ = pass->time / cycles;
            best_cycles = passes.size();
        }
        if (best_cycles == 0) return;
        std::tie(best_.patch, best_.group, best_.marches, best_.passes, best_.best_cycles) =
            std::tuple(patch, group, false, passes, best_cycles);
    }

    const Dataflow& flow_;
    const std::vector<Gather>& gathers_;
    const GpuShape& gpu_;
    std::vector<Halo> halos_;
    std::int64_t items_ = 0;  ///< In the groups that are being tried.
    // For each cell.
    std::int64_t registers_ = 0;
    std::int64_t table_registers_ = 0;
    double bytes_ = 0;
    std::int64_t operations_ = 0;
    std::int64_t code_ = 0;

    Tiling best_;
    double best_time_ = std::numeric_limits<double>::infinity();
};

}  // namespace

std::vector<std::size_t> Tiling::split(std::size_t cycles) const {
    if (marches) return std::vector(cycles / (2 * best_cycles) * 2, best_cycles);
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
    std::size_t cycles = marches ? best_cycles : 1;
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
    for (const auto& [field, offset] : offsets) {
        for (const Point& cell : cells_beyond(patch, offset)) shared.emplace(field, cell);
    }
    return shared;
}

Tiling choose_tiling(const Dataflow& flow, const std::vector<Gather>& gathers, const GpuShape& gpu) {
    return TilingChooser(flow, gathers, gpu).run();
}

}  // namespace clary::runtime::fusion
