#include "runtime/fusion/tile_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/fusion/march_source.hpp"
#include "runtime/fusion/patch_source.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime::fusion {
namespace {

/// The code for one tile that is held whole: either one in the bulk of the arrays, or any.
class TileWriter {
public:
    /// With `has_two_banks`, local memory has room for the slots twice.
    TileWriter(const TilePlan& plan, const Slots& slots, bool has_two_banks, bool is_bulk)
        : plan_(plan), slots_(slots), patch_(plan, is_bulk), out_(patch_.out) {
        const auto shares = [&](const Gather& gather) {
            return !shared_cells(patch_.parts(gather), plan.tiling.patch).empty();
        };
        takes_turns_ = has_two_banks && std::ranges::count_if(plan.gathers, shares) % 2 == 0;
    }

    std::string write() {
        const int fields = static_cast<int>(plan_.flow.fields.size());
        for (int field = 0; field < fields; ++field) {
            for (const Point& cell : plan_.cells) {
                const std::string first = patch_.load_field(field, cell);
                out_.before_loop += fmt::format("{} {} = {};\n", plan_.type(field), name(field, cell), first);
                current_[{field, cell}] = name(field, cell);
            }
        }
        for (std::size_t launch = 0; launch < plan_.gathers.size(); ++launch) run_launch(launch);
        for (const auto& [key, value] : current_) {
            if (value != name(key.first, key.second))
                out_.add(fmt::format("{} = {};", name(key.first, key.second), value));
        }
        std::string stores;
        for (int field = 0; field < fields; ++field)
            stores += patch_.store_field(field, [&](const Point& cell) { return name(field, cell); });
        return fmt::format(
            "{}int cycle = first_cycle;\n#pragma unroll 1\ndo {{\n{}}} while (++cycle < first_cycle + "
            "cycles);\n{}",
            out_.before_loop, out_.in_loop, stores);
    }

private:
    static std::string name(int field, const Point& cell) {
        return fmt::format("f{}_{}_{}_{}", field, cell[2], cell[1], cell[0]);
    }

    /// Puts the cells that other work-items will read in local memory.
    void share(const std::vector<Part>& parts) {
        slot_of_.clear();
        const SharedCells shared = shared_cells(parts, plan_.tiling.patch);
        if (shared.empty()) return;
        // Others may still be reading the last ones, unless those are in the other bank.
        if (!takes_turns_) out_.add(barrier_statement);
        bank_ = takes_turns_ ? 1 - bank_ : 0;
        Slots used;
        for (const auto& key : shared) {
            const std::string& type = plan_.type(key.first);
            slot_of_[key] = bank_ * slots_.at(type) + used[type]++;
            out_.add(fmt::format("shared_{}[{}][item] = {};", type, slot_of_[key], current_[key]));
        }
        out_.add(barrier_statement);
    }

    Value neighbour(int field, const Point& cell, const Point& offset) {
        const Neighbour found = patch_.find_neighbour(cell, offset);
        if (found.item.empty()) return {current_[{field, found.within}], false};
        const std::string& type = plan_.type(field);
        return out_.let(
            type, fmt::format("shared_{}[{}][{}]", type, slot_of_.at({field, found.within}), found.item),
            false);
    }

    void run_launch(std::size_t launch) {
        share(patch_.parts(plan_.gathers[launch]));
        auto next = current_;
        for (const Point& cell : plan_.cells) {
            const Cell where{
                {},
                [&](int field, const Point& offset) { return neighbour(field, cell, offset); },
                [&](int table, const Linear& index) { return Value{patch_.load_table(table, index, cell)}; }};
            for (const auto& [field, value] : patch_.run_cell(launch, cell, where))
                next[{field, cell}] = value;
        }
        current_ = std::move(next);
    }

    const TilePlan& plan_;
    const Slots& slots_;
    PatchWriter patch_;
    Statements& out_;
    std::map<std::pair<int, Point>, std::string> current_;  ///< The variable for each field of each cell.
    std::map<std::pair<int, Point>, std::int64_t> slot_of_;
    bool takes_turns_ = false;
    std::int64_t bank_ = 0;
};

std::string tile_signature(const TilePlan& plan, const Slots& slots) {
    std::string parameters, starts;
    for (std::size_t index = 0; index < plan.flow.layout.arrays.size(); ++index) {
        parameters += fmt::format(
            "__global const {1} *restrict from_{0}, long from_start_{0}, __global {1} *restrict to_{0}, long "
            "to_start_{0},\n",
            index, plan.flow.layout.arrays[index].span.type);
        starts += fmt::format("from_{0} += from_start_{0};\nto_{0} += to_start_{0};\n", index);
    }
    parameters += plan.inputs.parameters();
    std::string shared;
    for (const auto& [type, count] : slots)
        shared += fmt::format("__local {0} shared_{0}[{1}][{2}];\n", type, count, plan.items());
    return fmt::format(
        "__kernel __attribute__((reqd_work_group_size({}, 1, 1))) void fused(\n{}"
        "int first_cycle, int cycles, int is_last,\n"
        "int halo0, int halo1, int halo2, int middle0, int middle1, int middle2) {{\n"
        "#pragma OPENCL FP_CONTRACT OFF\n{}{}",
        plan.items(), parameters, shared, starts);
}

/// Finds the tile's first cell, the patch's, and which cells of the patch are to be stored.
std::string tile_places(const TilePlan& plan) {
    std::string code = "int item = get_local_id(0);\nuint tile = get_group_id(0);\n";
    std::int64_t items_before = 1;
    for (int dimension = 0; dimension < plan.flow.layout.rank; ++dimension) {
        code += fmt::format(
            "uint tiles{0} = ({1}u + middle{0} - 1) / middle{0};\n"
            "int start{0} = tile % tiles{0} * middle{0}, corner{0} = start{0} - halo{0};\n"
            "tile /= tiles{0};\n"
            "int x{0} = corner{0} + item / {2} % {3} * {4}, own{0} = x{0} - start{0};\n"
            "uint owned{0} = min(middle{0}, {1} - start{0});\n",
            dimension, plan.flow.layout.extents[dimension], items_before, plan.tiling.group[dimension],
            plan.tiling.patch[dimension]);
        items_before *= plan.tiling.group[dimension];
    }
    return code;
}

/// Whether the tile lies within every array, and meets no exception.
std::string is_bulk_tile(const TilePlan& plan) {
    const Layout& layout = plan.flow.layout;
    const auto side = [&](int dimension) {
        return plan.tiling.patch[dimension] * plan.tiling.group[dimension];
    };
    std::vector<std::string> tests;
    for (int dimension = 0; dimension < layout.rank; ++dimension) {
        std::int64_t extent = layout.extents[dimension];
        for (const Array& array : layout.arrays) extent = std::min(extent, array.extents[dimension]);
        if (extent < side(dimension)) return "";
        tests.push_back(fmt::format("(uint)corner{} <= {}u", dimension, extent - side(dimension)));
    }
    for (const Box& box : plan.exceptions) {
        std::vector<std::string> misses;
        misses.reserve(layout.rank);
        for (int dimension = 0; dimension < layout.rank; ++dimension) {
            misses.push_back(fmt::format("corner{0} > {1} || corner{0} <= {2}", dimension,
                                         box.high[dimension], box.low[dimension] - side(dimension)));
        }
        tests.push_back("(" + join(misses, " || ") + ")");
    }
    return join(tests, " &&\n");
}

std::string write_whole_tiles(const TilePlan& plan, const GpuShape& gpu, Slots& slots) {
    std::map<std::string, std::int64_t> sizes;
    for (const Gather& gather : plan.gathers) {
        Slots used;
        for (const auto& [field, cell] : shared_cells(gather.parts, plan.tiling.patch)) {
            const std::string& type = plan.type(field);
            slots[type] = std::max(slots[type], ++used[type]);
            sizes[type] = static_cast<std::int64_t>(plan.flow.element_size(field));
        }
    }
    std::int64_t bytes = 0;
    for (const auto& [type, count] : slots) bytes += count * sizes[type] * plan.items();
    const bool has_two_banks = 2 * bytes <= gpu.local_bytes;
    std::string body = TileWriter(plan, slots, has_two_banks, false).write();
    if (const std::string test = is_bulk_tile(plan); !test.empty())
        body = fmt::format("if ({}) {{\n{}}} else {{\n{}}}\n", test,
                           TileWriter(plan, slots, has_two_banks, true).write(), body);
    for (auto& [type, count] : slots) count *= has_two_banks ? 2 : 1;
    return body;
}

}  // namespace

TileKernel write_tile_kernel(const Dataflow& flow, const GpuShape& gpu) {
    const std::vector<Gather> gathers = find_gathers(flow);
    const Inputs inputs(flow);
    TileKernel kernel{.tiling = choose_tiling(flow, gathers, gpu), .tables = inputs.tables};
    for (const Array& array : flow.layout.arrays) kernel.arrays.push_back(array.span);
    TilePlan plan{flow, gathers, kernel.tiling, inputs, cells_of_patch(kernel.tiling.patch)};
    for (const Gather& gather : gathers)
        plan.exceptions.insert(plan.exceptions.end(), gather.exceptions.begin(), gather.exceptions.end());
    merge(plan.exceptions);
    Slots slots;
    const std::string body =
        kernel.tiling.marches ? write_march(plan, slots) : write_whole_tiles(plan, gpu, slots);
    kernel.source = inputs.head + tile_signature(plan, slots) + tile_places(plan) + body + "}\n";
    return kernel;
}

}  // namespace clary::runtime::fusion
