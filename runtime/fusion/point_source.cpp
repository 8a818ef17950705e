#include "runtime/fusion/point_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/support/text.hpp"

namespace clary::runtime::fusion {

std::string code_of(const Linear& value, const std::array<std::string, 3>& place) {
    std::string code = fmt::format("{}L", value.constant);
    for (int dimension = 0; dimension < 3; ++dimension) {
        if (value.factors[dimension] != 0)
            code += fmt::format(" + {} * {}L", place[dimension], value.factors[dimension]);
    }
    return code;
}

Value Statements::let(const std::string& type, const std::string& code, bool is_steady) {
    const auto [entry, is_new] = (is_steady ? steady_ : changing_).try_emplace(type + " " + code);
    if (is_new) {
        entry->second = fmt::format("v{}", count_++);
        (is_steady ? before_loop : in_loop) += fmt::format("{} {} = {};\n", type, entry->second, code);
    }
    return {entry->second, is_steady};
}

void Statements::add(const std::string& statement) {
    in_loop += statement + "\n";
    changing_.clear();
}

Value is_among(const std::vector<Box>& cells, const std::array<std::string, 3>& place, const Point& extents,
               Statements& out) {
    std::vector<std::string> boxes;
    for (const Box& box : cells) {
        std::vector<std::string> sides;
        for (int dimension = 0; dimension < 3; ++dimension) {
            if (box.side(dimension) == extents[dimension]) continue;
            const std::string test = fmt::format("(uint)({} - {}) < {}u", place[dimension],
                                                 box.low[dimension], box.side(dimension));
            sides.push_back(out.let("bool", test, true).code);
        }
        if (sides.empty()) return {"true"};
        boxes.push_back("(" + join(sides, " & ") + ")");
    }
    return boxes.empty() ? Value{"false"} : out.let("bool", join(boxes, " | "), true);
}

Inputs::Inputs(const Dataflow& flow)
    : head("#ifdef __clang__\n#pragma clang diagnostic ignored \"-Weverything\"\n#endif\n") {
    std::vector<std::string> definitions;
    // Equal steady inputs share a column, so that the launches share what follows from them.
    std::map<std::int64_t, int> steady_columns;
    for (std::size_t position = 0; position < flow.cycle.size(); ++position) {
        const CycleLaunch& launch = flow.cycle[position];
        for (const std::string& definition : launch.kernel->stencil.definitions) {
            if (std::ranges::find(definitions, definition) == definitions.end())
                head += definitions.emplace_back(definition);
        }
        std::vector<int>& place = places.emplace_back(launch.nodes().size(), -1);
        for (int node = 0; node < std::ssize(place); ++node) {
            if (is_input(launch.nodes()[node])) {
                const std::optional<std::int64_t>& steady = launch.steady[node];
                place[node] = steady ? steady_columns.try_emplace(*steady, columns).first->second : columns;
                ++columns;
            } else if (is_access(launch.nodes()[node]) && flow.layout.array_of[position][node] < 0) {
                const Span span = span_of(launch, node);
                place[node] = static_cast<int>(std::ranges::find(tables, span) - tables.begin());
                if (place[node] == std::ssize(tables)) tables.push_back(span);
            }
        }
    }
}

std::string Inputs::parameters() const {
    std::string code;
    for (std::size_t index = 0; index < tables.size(); ++index)
        code += fmt::format("__global const {} *restrict table_{},\n", tables[index].type, index);
    return code + "__global const ulong *restrict inputs,\n";
}

PointWriter::PointWriter(const Dataflow& flow, const Inputs& inputs, std::size_t launch, const Part& part,
                         const Piece* bulk, Cell cell, Statements& out)
    : flow_(flow),
      inputs_(inputs),
      position_(launch),
      launch_(flow.cycle[launch]),
      nodes_(launch_.nodes()),
      part_(part),
      bulk_(bulk),
      cell_(std::move(cell)),
      out_(out) {}

Value PointWriter::happens(const Write& write) {
    Value here = bulk_ != nullptr ? Value{"true"} : is_among(write.cells);
    if (!write.depends_on_data) return here;
    const Value guard = value(nodes_[write.node].operands[0]);
    return out_.let("bool", here.code + " & " + guard.code, guard.is_steady);
}

Value PointWriter::is_among(const std::vector<Box>& cells) {
    return fusion::is_among(cells, cell_.place, flow_.layout.extents, out_);
}

Value PointWriter::value(int node) {
    if (const auto known = values_.find(node); known != values_.end()) return known->second;
    return values_.emplace(node, compute(node)).first->second;
}

Value PointWriter::compute(int node) {
    using manifest::NodeOp;
    const manifest::Node& each = nodes_[node];
    if (bulk_ != nullptr) {
        if (each.scalar == manifest::Scalar::Bool && bulk_->values[node])
            return {bulk_->rules_out(node) ? "false" : "true"};
        if (each.op == NodeOp::Select && bulk_->values[each.operands[0]])
            return value(each.operands[bulk_->rules_out(each.operands[0]) ? 2 : 1]);
    }
    if (is_input(each)) return input(node);
    if (each.op == NodeOp::Load)
        return flow_.layout.array_of[position_][node] >= 0 ? field_load(node) : table_load(node);
    if (each.op == NodeOp::Id) return id(launch_.ids.at(each.value));
    std::string code;
    bool is_steady = true;
    for (std::size_t at = 0; at < each.code.size();) {
        if (each.code[at++] != '$') {
            code += each.code[at - 1];
            continue;
        }
        std::size_t position = 0;
        while (at < each.code.size() && is_digit(each.code[at]))
            position = 10 * position + (each.code[at++] - '0');
        const Value operand = value(each.operands.at(position));
        code += operand.code;
        is_steady = is_steady && operand.is_steady;
    }
    return out_.let(each.type, code, is_steady);
}

Linear PointWriter::by_cell(const Linear& by_point) const {
    Linear result{by_point.at(part_.placement.point_of({}))};
    for (int axis = 0; axis < 3; ++axis) {
        if (const int dimension = part_.placement.dimensions[axis]; dimension >= 0)
            result.factors[dimension] = by_point.factors[axis];
    }
    return result;
}

Value PointWriter::id(const Point& factors) {
    return out_.let("long", code_of(by_cell({0, factors}), cell_.place), true);
}

/// Even a steady one is read as the kernel runs, since a driver that knew it might round what follows
/// otherwise.
Value PointWriter::input(int node) {
    const bool is_steady = launch_.steady[node].has_value();
    const int column = inputs_.places[position_][node];
    const std::string word = is_steady ? fmt::format("inputs[{}]", column)
                                       : fmt::format("inputs[cycle * {} + {}]", inputs_.columns, column);
    const manifest::Scalar scalar = nodes_[node].scalar;
    return out_.let(nodes_[node].type,
                    scalar == manifest::Scalar::Float64 ? "as_double(" + word + ")"
                    : is_integer(scalar)                ? word
                                                        : "as_float((uint)" + word + ")",
                    is_steady);
}

Value PointWriter::field_load(int node) {
    const std::string& type = nodes_[node].type;
    const auto found = part_.reads.find(node);
    if (found == part_.reads.end()) return out_.let(type, "0", true);
    std::string code;
    for (const Read& read : found->second) {
        const std::string neighbour = cell_.neighbour(read.field, read.offset).code;
        code = code.empty() ? neighbour
                            : fmt::format("{} ? {} : {}", is_among(read.cells).code, neighbour, code);
    }
    return out_.let(type, code, false);
}

/// Into the buffer, by the cell's place. Nothing unless one formula serves, and is safe, for all this code's
/// cells.
std::optional<Linear> PointWriter::table_index(int node) const {
    const manifest::Node& load = nodes_[node];
    const auto in_buffer = [&](const Linear& index) {
        return by_cell({launch_.views[load.value].offset + index.constant, index.factors});
    };
    if (bulk_ != nullptr) {
        const std::optional<Linear> index = safe_index(launch_, *bulk_, node);
        return index ? std::optional(in_buffer(*index)) : std::nullopt;
    }
    std::optional<Linear> common;
    for (const Piece& piece : flow_.launches[position_].pieces) {
        if (piece.rules_out(load.operands[0])) continue;
        const std::optional<Linear> index = safe_index(launch_, piece, node);
        if (!index || (common && common != index)) return std::nullopt;
        common = index;
    }
    if (!common) return std::nullopt;
    const auto [low, high] = range_of(in_buffer(*common), box_of(flow_.layout.extents));
    const Span& span = inputs_.tables[inputs_.places[position_][node]];
    return low >= span.first && high <= span.last ? std::optional(in_buffer(*common)) : std::nullopt;
}

Value PointWriter::table_load(int node) {
    const manifest::Node& load = nodes_[node];
    const int table = inputs_.places[position_][node];
    const std::int64_t offset = launch_.views[load.value].offset;
    if (bulk_ != nullptr && bulk_->rules_out(load.operands[0])) return out_.let(load.type, "0", true);
    if (const std::optional<Linear> index = table_index(node))
        return out_.let(load.type, cell_.table_element(table, *index).code, true);
    // Every cell is computed, also where the point would not come this way, or its inputs are stale.
    const Value index = value(load.operands[1]);
    const Span& span = inputs_.tables[table];
    return out_.let(load.type,
                    fmt::format("table_{}[{}L + clamp((long){}, {}L, {}L)]", table, offset, index.code,
                                span.first - offset, span.last - offset),
                    index.is_steady);
}

}  // namespace clary::runtime::fusion
