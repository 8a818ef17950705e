#include "runtime/fusion/tile_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "runtime/fusion/limits.hpp"
#include "runtime/fusion/point_source.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime::fusion {
namespace {

/// What the two halves of the kernel share. In the C, `x0` to `x2` are the place of the patch's first cell.
struct TilePlan {
    const Array& array(int field) const { return flow.layout.arrays[flow.fields[field].array]; }
    const std::string& type(int field) const { return array(field).span.type; }
    std::int64_t items() const { return volume_of(tiling.group); }

    const Dataflow& flow;
    const std::vector<Gather>& gathers;
    const Tiling& tiling;
    const Inputs& inputs;
    std::map<std::string, std::int64_t>
        slots{};                 ///< By type: the most cells that a work-item shares at once.
    bool has_two_banks = false;  ///< Whether local memory has room for those twice.
};

/// How many cells of a patch's row are one vector in memory. `first` is an index of its first cell.
std::int64_t lanes_of(const Span& span, const Point& patch, const Linear& first) {
    std::int64_t lanes = std::min(patch[0], array_alignment);
    const auto fits = [&](std::int64_t count) {
        return first.constant % count == 0 && first.factors[1] % count == 0 &&
               first.factors[2] % count == 0 && count * static_cast<std::int64_t>(span.element_size) <= 16;
    };
    while (lanes > 1 && !fits(lanes)) lanes /= 2;
    return first.factors[0] == 1 && !is_digit(span.type.back()) ? lanes : 1;
}

/// The code for one tile: either one in the bulk of the arrays, or any.
class TileWriter {
public:
    TileWriter(const TilePlan& plan, bool is_bulk)
        : plan_(plan), patch_(plan.tiling.patch), cells_(cells_of_patch(patch_)), is_bulk_(is_bulk) {}

    std::string write() {
        const int fields = static_cast<int>(plan_.flow.fields.size());
        for (int field = 0; field < fields; ++field) {
            for (const Point& cell : cells_) {
                const std::string first = first_value(field, cell);
                out_.before_loop += fmt::format("{} {} = {};\n", plan_.type(field), name(field, cell), first);
                current_[{field, cell}] = name(field, cell);
            }
        }
        const auto shares = [&](const Gather& gather) {
            return !shared_cells(parts(gather), patch_).empty();
        };
        takes_turns_ = plan_.has_two_banks && std::ranges::count_if(plan_.gathers, shares) % 2 == 0;
        for (std::size_t launch = 0; launch < plan_.gathers.size(); ++launch) run_launch(launch);
        for (const auto& [key, value] : current_) {
            if (value != name(key.first, key.second))
                out_.add(fmt::format("{} = {};", name(key.first, key.second), value));
        }
        std::string stores;
        for (int field = 0; field < fields; ++field) stores += store(field);
        return fmt::format(
            "{}int cycle = first_cycle;\n#pragma unroll 1\ndo {{\n{}}} while (++cycle < first_cycle + "
            "cycles);\n{}",
            out_.before_loop, out_.in_loop, stores);
    }

private:
    const std::vector<Part>& parts(const Gather& gather) const {
        return is_bulk_ ? gather.bulk.parts : gather.parts;
    }

    static std::string name(int field, const Point& cell) {
        return fmt::format("f{}_{}_{}_{}", field, cell[2], cell[1], cell[0]);
    }

    /// A tile that reaches past an end of the arrays goes on at the other.
    std::string place(int dimension, const Point& cell) {
        const std::int64_t extent = plan_.flow.layout.extents[dimension];
        if (dimension >= plan_.flow.layout.rank) return "0";
        if (is_bulk_) return fmt::format("(x{} + {})", dimension, cell[dimension]);
        const std::int64_t turns = divide_up(2 * limits::gpu::widest_halo, extent);
        return out_
            .let("int",
                 fmt::format("(uint)(x{} + {}) % {}u", dimension, cell[dimension] + turns * extent, extent),
                 true)
            .code;
    }

    /// Of the cell, where `first` gives it for any cell.
    std::string index(const Linear& first, const Point& cell) {
        std::string sum = "0";
        for (int dimension = 0; dimension < plan_.flow.layout.rank; ++dimension)
            sum += fmt::format(" + {} * {}L", place(dimension, is_bulk_ ? Point{} : cell),
                               first.factors[dimension]);
        return fmt::format("{} + {}L", out_.let("long", sum, true).code,
                           is_bulk_ ? first.at(cell) : first.constant);
    }

    Linear index_of(int field) const {
        return {plan_.flow.fields[field].component, plan_.array(field).strides};
    }

    std::int64_t lanes(int field) const {
        const Span& span = plan_.array(field).span;
        const Linear within = index_of(field);
        return is_bulk_ ? lanes_of(span, patch_, {within.constant + span.first, within.factors}) : 1;
    }

    Value load(const std::string& pointer, const std::string& type, const Linear& first, Point cell,
               std::int64_t lanes) {
        if (lanes == 1) return out_.let(type, fmt::format("{}[{}]", pointer, index(first, cell)), true);
        const std::int64_t lane = cell[0] % lanes;
        cell[0] -= lane;
        const std::string vector = type + std::to_string(lanes);
        const Value all = out_.let(
            vector, fmt::format("*(__global const {} *)({} + {})", vector, pointer, index(first, cell)),
            true);
        return {fmt::format("{}.s{}", all.code, lane)};
    }

    /// An array may be smaller than the others.
    std::vector<std::string> has_cell(int field, const Point& cell) {
        std::vector<std::string> tests;
        for (int dimension = 0; dimension < 3 && !is_bulk_; ++dimension) {
            const std::int64_t extent = plan_.array(field).extents[dimension];
            if (extent < plan_.flow.layout.extents[dimension])
                tests.push_back(fmt::format("{} < {}", place(dimension, cell), extent));
        }
        return tests;
    }

    std::string first_value(int field, const Point& cell) {
        if (is_bulk_ && plan_.tiling.is_overwritten[field]) return "0";
        const std::string pointer = fmt::format("from_{}", plan_.flow.fields[field].array);
        const std::vector<std::string> tests = has_cell(field, cell);
        if (tests.empty()) return load(pointer, plan_.type(field), index_of(field), cell, lanes(field)).code;
        return fmt::format("{} ? {}[{}] : ({})(0)", join(tests, " && "), pointer,
                           index(index_of(field), cell), plan_.type(field));
    }

    std::string store(int field) {
        const std::int64_t count = lanes(field);
        const std::string pointer = fmt::format("to_{}", plan_.flow.fields[field].array);
        std::string code;
        for (const Point& cell : cells_) {
            if (cell[0] % count != 0) continue;
            std::vector<std::string> tests = has_cell(field, cell), values;
            if (is_bulk_ && plan_.tiling.is_overwritten[field]) tests.emplace_back("is_last");
            for (int dimension = 0; dimension < plan_.flow.layout.rank; ++dimension)
                tests.push_back(fmt::format("(uint)(own{0} + {1}) < owned{0}", dimension, cell[dimension]));
            for (std::int64_t lane = 0; lane < count; ++lane)
                values.push_back(name(field, {cell[0] + lane, cell[1], cell[2]}));
            const std::string type = plan_.type(field) + (count > 1 ? std::to_string(count) : "");
            code += fmt::format("if ({0}) *(__global {1} *)({2} + {3}) = ({1})({4});\n", join(tests, " && "),
                                type, pointer, index(index_of(field), cell), join(values, ", "));
        }
        return code;
    }

    /// Puts the cells that other work-items will read in local memory.
    void share(const std::vector<Part>& parts) {
        slot_of_.clear();
        const SharedCells shared = shared_cells(parts, patch_);
        if (shared.empty()) return;
        constexpr const char* barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
        // Others may still be reading the last ones, unless those are in the other bank.
        if (!takes_turns_) out_.add(barrier);
        bank_ = takes_turns_ ? 1 - bank_ : 0;
        std::map<std::string, std::int64_t> used;
        for (const auto& key : shared) {
            const std::string& type = plan_.type(key.first);
            slot_of_[key] = bank_ * plan_.slots.at(type) + used[type]++;
            out_.add(fmt::format("shared_{}[{}][item] = {};", type, slot_of_[key], current_[key]));
        }
        out_.add(barrier);
    }

    /// Past the edge of the tile it is some other cell, whose error the halo absorbs.
    Value neighbour(int field, const Point& cell, const Point& offset) {
        Point within{};
        std::int64_t items = 0;
        bool is_own = true;
        for (int dimension = 2; dimension >= 0; --dimension) {
            const std::int64_t moved = cell[dimension] + offset[dimension];
            within[dimension] = modulo(moved, patch_[dimension]);
            items = items * plan_.tiling.group[dimension] + floor_divide(moved, patch_[dimension]);
            is_own = is_own && within[dimension] == moved;
        }
        if (is_own) return {current_[{field, within}], false};
        const Value other = out_.let(
            "int", fmt::format("(item + {}) & {}", modulo(items, plan_.items()), plan_.items() - 1), true);
        const std::string& type = plan_.type(field);
        return out_.let(
            type, fmt::format("shared_{}[{}][{}]", type, slot_of_.at({field, within}), other.code), false);
    }

    void run_launch(std::size_t launch) {
        const Gather& gather = plan_.gathers[launch];
        share(parts(gather));
        auto next = current_;
        for (const Point& cell : cells_) {
            const Cell where{{place(0, cell), place(1, cell), place(2, cell)},
                             [&](int field, const Point& offset) { return neighbour(field, cell, offset); },
                             [&](int table, const Linear& first) {
                                 const Span& span = plan_.inputs.tables[table];
                                 return load(fmt::format("table_{}", table), span.type, first, cell,
                                             lanes_of(span, patch_, first));
                             }};
            // By node, so that a point's last store to a cell is the one that stays.
            std::multimap<int, std::tuple<int, Value, Value>> stores;
            for (const Part& part : parts(gather)) {
                PointWriter point(plan_.flow, plan_.inputs, launch, part,
                                  is_bulk_ ? gather.bulk.piece : nullptr, where, out_);
                for (const Write& write : part.writes)
                    stores.emplace(write.node,
                                   std::tuple{write.field, point.happens(write), point.stored(write)});
            }
            for (const auto& [node, store] : stores) {
                const auto& [field, happens, value] = store;
                std::string& latest = next[{field, cell}];
                const std::string code = happens.code == "true"
                                             ? value.code
                                             : fmt::format("{} ? {} : {}", happens.code, value.code, latest);
                latest = out_.let(plan_.type(field), code, false).code;
            }
        }
        current_ = std::move(next);
    }

    const TilePlan& plan_;
    const Point& patch_;
    std::vector<Point> cells_;
    bool is_bulk_;
    Statements out_;
    std::map<std::pair<int, Point>, std::string>
        current_;  ///< The variable that holds each field of each cell.
    std::map<std::pair<int, Point>, std::int64_t> slot_of_;
    bool takes_turns_ = false;
    std::int64_t bank_ = 0;
};

void plan_local_memory(TilePlan& plan, const GpuShape& gpu) {
    std::map<std::string, std::int64_t> sizes;
    for (const Gather& gather : plan.gathers) {
        std::map<std::string, std::int64_t> used;
        for (const auto& [field, cell] : shared_cells(gather.parts, plan.tiling.patch)) {
            const std::string& type = plan.type(field);
            plan.slots[type] = std::max(plan.slots[type], ++used[type]);
            sizes[type] = static_cast<std::int64_t>(plan.flow.element_size(field));
        }
    }
    std::int64_t bytes = 0;
    for (const auto& [type, slots] : plan.slots) bytes += slots * sizes[type] * plan.items();
    plan.has_two_banks = 2 * bytes <= gpu.local_bytes;
}

std::string tile_signature(const TilePlan& plan) {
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
    for (const auto& [type, slots] : plan.slots)
        shared += fmt::format("__local {0} shared_{0}[{1}][{2}];\n", type,
                              slots * (plan.has_two_banks ? 2 : 1), plan.items());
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
    std::vector<Box> exceptions;
    for (const Gather& gather : plan.gathers)
        exceptions.insert(exceptions.end(), gather.exceptions.begin(), gather.exceptions.end());
    merge(exceptions);
    for (const Box& box : exceptions) {
        std::vector<std::string> misses;
        for (int dimension = 0; dimension < layout.rank; ++dimension) {
            misses.push_back(fmt::format("corner{0} > {1} || corner{0} <= {2}", dimension,
                                         box.high[dimension], box.low[dimension] - side(dimension)));
        }
        tests.push_back("(" + join(misses, " || ") + ")");
    }
    return join(tests, " &&\n");
}

}  // namespace

TileKernel write_tile_kernel(const Dataflow& flow, const GpuShape& gpu) {
    const std::vector<Gather> gathers = find_gathers(flow);
    const Inputs inputs(flow);
    TileKernel kernel{.tiling = choose_tiling(flow, gathers, gpu), .tables = inputs.tables};
    for (const Array& array : flow.layout.arrays) kernel.arrays.push_back(array.span);
    TilePlan plan{flow, gathers, kernel.tiling, inputs};
    plan_local_memory(plan, gpu);
    std::string body = TileWriter(plan, false).write();
    if (const std::string test = is_bulk_tile(plan); !test.empty())
        body = fmt::format("if ({}) {{\n{}}} else {{\n{}}}\n", test, TileWriter(plan, true).write(), body);
    kernel.source = inputs.head + tile_signature(plan) + tile_places(plan) + body + "}\n";
    return kernel;
}

}  // namespace clary::runtime::fusion
