#include "runtime/fusion/block_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/fusion/limits.hpp"
#include "runtime/fusion/point_source.hpp"

namespace clary::runtime::fusion {
namespace {

/// The code for one cell of a launch, whose place is `x0` to `x2`: either one in the bulk, or any.
class CellWriter {
public:
    CellWriter(const Dataflow& flow, const Inputs& inputs, bool is_bulk)
        : flow_(flow), inputs_(inputs), is_bulk_(is_bulk) {}

    std::string write(std::size_t launch, const Gather& gather) {
        const Cell cell{
            {"x0", "x1", "x2"},
            [&](int field, const Point& offset) {
                return out_.let(array(field).span.type, element(field, offset), false);
            },
            [&](int table, const Linear& index) {
                return Value{fmt::format("table_{}[{}]", table, code_of(index, {"x0", "x1", "x2"}))};
            }};
        // By node, so that a point's last store to a cell is the one that stays.
        std::multimap<int, std::string> stores;
        for (const Part& part : is_bulk_ ? gather.bulk.parts : gather.parts) {
            PointWriter point(flow_, inputs_, launch, part, is_bulk_ ? gather.bulk.piece : nullptr, cell,
                              out_);
            for (const Write& write : part.writes) {
                const Value happens = point.happens(write), value = point.stored(write);
                const std::string target = element(write.field, {});
                // A masked store is slow, and no other core is at this cell.
                stores.emplace(write.node,
                               is_bulk_
                                   ? fmt::format("{0} = {1} ? {2} : {0};", target, happens.code, value.code)
                                   : fmt::format("if ({1}) {0} = {2};", target, happens.code, value.code));
            }
        }
        for (const auto& [node, store] : stores) out_.add(store);
        return out_.before_loop + out_.in_loop;
    }

private:
    const Array& array(int field) const { return flow_.layout.arrays[flow_.fields[field].array]; }

    /// Outside the bulk, it stays in the array even where no point reads it.
    std::string element(int field, const Point& offset) {
        const Array& held = array(field);
        std::array<std::string, 3> place;
        for (int dimension = 0; dimension < flow_.layout.rank; ++dimension) {
            const std::int64_t circle = flow_.layout.extents[dimension], by = offset[dimension];
            std::string code = fmt::format("(x{} + {}L)", dimension, by);
            if (!is_bulk_ && by != 0)
                code = fmt::format("((ulong){0} < {1} ? {0} : {0} + {2}L)", code, circle,
                                   by < 0 ? circle : -circle);
            if (!is_bulk_ && held.extents[dimension] < circle)
                code = fmt::format("min({}, {}L)", code, held.extents[dimension] - 1);
            place[dimension] = code;
        }
        const Linear index{held.span.first + flow_.fields[field].component, held.strides};
        return fmt::format("array_{}[{}]", flow_.fields[field].array, code_of(index, place));
    }

    const Dataflow& flow_;
    const Inputs& inputs_;
    bool is_bulk_;
    Statements out_;
};

std::string loop_over(int dimension) {
    return fmt::format("for (long x{0} = low{0}; x{0} <= high{0}; ++x{0})\n", dimension);
}

/// Whether the bulk's code gives the same if it runs twice on a cell.
bool is_repeatable(const Bulk& bulk) {
    bool reads_own = false;
    for (const Part& reader : bulk.parts) {
        for (const Part& writer : bulk.parts) {
            for_each_read(reader, [&](const Read& read) {
                reads_own |= std::ranges::count(writer.writes, read.field, &Write::field) > 0;
            });
        }
    }
    return !reads_own;
}

std::string run_job(const Dataflow& flow, const Inputs& inputs, std::size_t launch, const Gather& gather) {
    const std::string rows = loop_over(2) + loop_over(1);
    const char* const in_vectors = "#pragma clang loop vectorize(assume_safety) unroll(disable)\n";
    std::string code = fmt::format("if (launch % {} == {}) {{\n", flow.cycle.size(), launch);
    if (gather.bulk.piece != nullptr && is_repeatable(gather.bulk)) {
        // The first and the last vector of a row overlap those between, which are aligned.
        code += fmt::format(
            "if (job[1] && high0 - low0 >= {0} - 1) {{\n{1}"
            "for (long next = low0; next <= high0; next = (next + {0}) & -{0}) {{\n"
            "long start = min(next, high0 + 1 - {0});\n"
            "{2}for (long lane = 0; lane < {0}; ++lane) {{\nlong x0 = start + "
            "lane;\n{3}}}\n}}\ncontinue;\n}}\n",
            limits::cpu::line_cells, rows, in_vectors, CellWriter(flow, inputs, true).write(launch, gather));
    } else if (gather.bulk.piece != nullptr) {
        code += fmt::format("if (job[1]) {{\n{}{}{}{{\n{}}}\ncontinue;\n}}\n", rows, in_vectors, loop_over(0),
                            CellWriter(flow, inputs, true).write(launch, gather));
    }
    return code + fmt::format("{}#pragma clang loop vectorize(disable) unroll(disable)\n{}{{\n{}}}\n}}\n",
                              rows, loop_over(0), CellWriter(flow, inputs, false).write(launch, gather));
}

std::vector<std::int32_t> job_table(const Blocking& blocking) {
    std::vector<std::int32_t> table(blocking.lists.size() + 1);
    for (std::size_t list = 0; list < blocking.lists.size(); ++list) {
        table[list] = static_cast<std::int32_t>(table.size());
        for (const auto& [launch, is_bulk, low, high] : blocking.lists[list])
            table.insert(table.end(), {launch, is_bulk, low[0], low[1], low[2], high[0], high[1], high[2]});
    }
    table[blocking.lists.size()] = static_cast<std::int32_t>(table.size());
    return table;
}

}  // namespace

BlockKernel write_block_kernel(const Dataflow& flow, std::int64_t cores) {
    const std::vector<Gather> gathers = find_gathers(flow);
    const Inputs inputs(flow);
    const Blocking blocking = plan_blocking(flow, gathers, cores);
    BlockKernel kernel{.tables = inputs.tables,
                       .depth = blocking.depth,
                       .bands = blocking.bands,
                       .jobs = job_table(blocking)};
    std::string parameters, bounds, body;
    for (const Array& array : flow.layout.arrays) {
        parameters += fmt::format("__global {} *array_{},\n", array.span.type, kernel.arrays.size());
        kernel.arrays.push_back(array.span);
    }
    for (int dimension = 0; dimension < 3; ++dimension) {
        bounds += dimension < flow.layout.rank
                      ? fmt::format("long low{0} = job[2 + {0}], high{0} = job[5 + {0}];\n", dimension)
                      : fmt::format("long low{0} = 0, high{0} = 0;\n", dimension);
    }
    for (std::size_t launch = 0; launch < gathers.size(); ++launch)
        body += run_job(flow, inputs, launch, gathers[launch]);
    kernel.source = fmt::format(
        "{}__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void fused(\n{}{}"
        "__global const int *restrict jobs, int first_cycle, int launches, int first_list) {{\n"
        "#pragma OPENCL FP_CONTRACT OFF\n"
        "int list = first_list + get_global_id(0);\n"
        "for (__global const int *job = jobs + jobs[list]; job < jobs + jobs[list + 1]; job += 8) {{\n"
        "int launch = job[0], cycle = first_cycle + launch / {};\n"
        "if (launch >= launches) continue;\n{}{}}}\n}}\n",
        inputs.head, parameters, inputs.parameters(), flow.cycle.size(), bounds, body);
    return kernel;
}

}  // namespace clary::runtime::fusion
