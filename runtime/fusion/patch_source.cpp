#include "runtime/fusion/patch_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "runtime/fusion/limits.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime::fusion {
namespace {

Point first_lane(Point cell, std::int64_t lanes) {
    cell[0] -= cell[0] % lanes;
    return cell;
}

std::string vector_of(const std::string& type, std::int64_t lanes) {
    return lanes > 1 ? type + std::to_string(lanes) : type;
}

}  // namespace

/// A tile that reaches past an end of the arrays goes on at the other.
std::string PatchWriter::place(int dimension, const Point& cell) {
    const std::int64_t extent = plan_.flow.layout.extents[dimension];
    if (dimension >= plan_.flow.layout.rank) return "0";
    if (is_bulk_) return fmt::format("(x{} + {})", dimension, cell[dimension]);
    // An end does not split a run of cells whose length divides the extent.
    const std::int64_t run =
        std::gcd(std::gcd(extent, plan_.tiling.patch[0]), dimension == 0 ? array_alignment : 1);
    const std::int64_t turns = divide_up(3 * limits::gpu::widest_halo, extent),
                       within = cell[dimension] % run;
    const std::string first =
        fmt::format("(uint)(x{} + {}) % {}u", dimension, cell[dimension] - within + turns * extent, extent);
    return fmt::format("({} + {})", out.let("int", first, true).code, within);
}

/// Of the cell, where `first` gives it for any cell.
std::string PatchWriter::index(const Linear& first, const Point& cell) {
    const Point base = is_bulk_ ? Point{} : cell;
    const std::string sum = code_of({0, first.factors}, {place(0, base), place(1, base), place(2, base)});
    return fmt::format("{} + {}L", out.let("long", sum, true).code,
                       is_bulk_ ? first.at(cell) : first.constant);
}

/// How many cells of a patch's row are one vector in memory. `first` is an index into the buffer.
std::int64_t PatchWriter::lanes_of(const Span& span, const Linear& first, std::int64_t row) const {
    if (first.factors[0] != 1 || is_digit(span.type.back())) return 1;
    constexpr std::int64_t widest_bytes = 16;
    std::int64_t lanes =
        std::min(array_alignment, widest_bytes / static_cast<std::int64_t>(span.element_size));
    for (const std::int64_t length :
         {plan_.tiling.patch[0], first.constant, first.factors[1], first.factors[2]})
        lanes = std::gcd(lanes, length);
    return is_bulk_ ? lanes : std::gcd(lanes, std::gcd(row, plan_.flow.layout.extents[0]));
}

std::int64_t PatchWriter::lanes_of(int field) const {
    const Array& array = plan_.array(field);
    return lanes_of(array.span, {index_of(field).constant + array.span.first, array.strides},
                    array.extents[0]);
}

std::string PatchWriter::load(const std::string& pointer, const std::string& type, const Linear& first,
                              const Point& cell, std::int64_t lanes, const std::vector<std::string>& tests) {
    const std::string vector = vector_of(type, lanes);
    std::string code = fmt::format("*(__global const {} *)({} + {})", vector, pointer,
                                   index(first, first_lane(cell, lanes)));
    if (!tests.empty()) code = fmt::format("{} ? {} : ({})(0)", join(tests, " & "), code, vector);
    code = out.let(vector, code, true).code;
    return lanes > 1 ? fmt::format("{}.s{}", code, cell[0] % lanes) : code;
}

/// An array may be smaller than the others.
std::vector<std::string> PatchWriter::has_cell(int field, const Point& cell) {
    std::vector<std::string> tests;
    for (int dimension = 0; dimension < 3 && !is_bulk_; ++dimension) {
        const std::int64_t extent = plan_.array(field).extents[dimension];
        if (extent < plan_.flow.layout.extents[dimension])
            tests.push_back(fmt::format("({} < {})", place(dimension, cell), extent));
    }
    return tests;
}

/// Whether any of the lanes from this cell does.
std::string PatchWriter::meets_exception(const Point& cell, std::int64_t lanes) {
    if (is_bulk_) return "false";
    std::vector<Box> firsts = plan_.exceptions;
    for (Box& box : firsts) box.low[0] -= box.low[0] % lanes;
    return is_among(firsts, {place(0, cell), place(1, cell), place(2, cell)}, plan_.flow.layout.extents, out)
        .code;
}

std::string PatchWriter::load_field(int field, const Point& cell) {
    const std::int64_t lanes = lanes_of(field);
    std::vector<std::string> tests = has_cell(field, first_lane(cell, lanes));
    if (plan_.tiling.is_overwritten[field]) tests.push_back(meets_exception(first_lane(cell, lanes), lanes));
    return load(fmt::format("from_{}", plan_.flow.fields[field].array), plan_.type(field), index_of(field),
                cell, lanes, tests);
}

std::string PatchWriter::load_table(int table, const Linear& index, const Point& cell) {
    const Span& span = plan_.inputs.tables[table];
    return load(fmt::format("table_{}", table), span.type, index, cell, lanes_of(span, index, 0), {});
}

std::string PatchWriter::store_field(int field, const std::function<std::string(const Point& cell)>& value) {
    const std::int64_t lanes = lanes_of(field);
    std::string code;
    for (const Point& cell : plan_.cells) {
        if (cell[0] % lanes != 0) continue;
        std::vector<std::string> tests = has_cell(field, cell), values;
        if (plan_.tiling.is_overwritten[field])
            tests.push_back(fmt::format("(is_last | {})", meets_exception(cell, lanes)));
        for (int dimension = 0; dimension < plan_.flow.layout.rank; ++dimension)
            tests.push_back(fmt::format("((uint)(own{0} + {1}) < owned{0})", dimension, cell[dimension]));
        for (std::int64_t lane = 0; lane < lanes; ++lane)
            values.push_back(value({cell[0] + lane, cell[1], cell[2]}));
        code += fmt::format("if ({0}) *(__global {1} *)(to_{2} + {3}) = ({1})({4});\n", join(tests, " & "),
                            vector_of(plan_.type(field), lanes), plan_.flow.fields[field].array,
                            index(index_of(field), cell), join(values, ", "));
    }
    return code;
}

Neighbour PatchWriter::find_neighbour(const Point& cell, const Point& offset) {
    const Tiling& tiling = plan_.tiling;
    Neighbour neighbour;
    std::int64_t items = 0;
    bool is_own = true;
    for (int dimension = 2; dimension >= 0; --dimension) {
        const std::int64_t moved = cell[dimension] + offset[dimension];
        neighbour.within[dimension] = modulo(moved, tiling.patch[dimension]);
        items = items * tiling.group[dimension] + floor_divide(moved, tiling.patch[dimension]);
        is_own = is_own && neighbour.within[dimension] == moved;
    }
    if (!is_own)
        neighbour.item =
            out.let("int", fmt::format("(item + {}) & {}", modulo(items, plan_.items()), plan_.items() - 1),
                    true)
                .code;
    return neighbour;
}

std::map<int, std::string> PatchWriter::run_cell(std::size_t launch, const Point& cell, Cell where) {
    const Gather& gather = plan_.gathers[launch];
    where.place = {place(0, cell), place(1, cell), place(2, cell)};
    // By node, so that a point's last store to a cell is the one that stays.
    std::multimap<int, std::tuple<int, Value, Value>> stores;
    for (const Part& part : parts(gather)) {
        PointWriter point(plan_.flow, plan_.inputs, launch, part, is_bulk_ ? gather.bulk.piece : nullptr,
                          where, out);
        for (const Write& write : part.writes)
            stores.emplace(write.node, std::tuple{write.field, point.happens(write), point.stored(write)});
    }
    std::map<int, std::string> results;
    for (const auto& [node, store] : stores) {
        const auto& [field, happens, value] = store;
        std::string code = value.code;
        if (happens.code != "true")
            code = fmt::format("{} ? {} : {}", happens.code, code,
                               results.contains(field) ? results[field] : where.neighbour(field, {}).code);
        results[field] = out.let(plan_.type(field), code, false).code;
    }
    return results;
}

}  // namespace clary::runtime::fusion
