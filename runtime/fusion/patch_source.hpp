// Writes the C for a work-item's patch of cells on a GPU: where they lie, their loads and stores, and what a
// launch makes of them. In the C, `x0` to `x2` are the place of the patch's first cell.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/fusion/point_source.hpp"
#include "runtime/fusion/tiling.hpp"

namespace clary::runtime::fusion {

struct TilePlan {
    const Array& array(int field) const { return flow.layout.arrays[flow.fields[field].array]; }
    const std::string& type(int field) const { return array(field).span.type; }
    std::int64_t items() const { return volume_of(tiling.group); }

    const Dataflow& flow;
    const std::vector<Gather>& gathers;
    const Tiling& tiling;
    const Inputs& inputs;
    std::vector<Point> cells;     ///< Of a patch.
    std::vector<Box> exceptions;  ///< Of any launch.
};

/// By type: the length of `shared_TYPE`, whose rows have an element for each work-item.
using Slots = std::map<std::string, std::int64_t>;

inline constexpr const char* barrier_statement = "barrier(CLK_LOCAL_MEM_FENCE);";

/// A cell as the work-item that holds it sees it.
struct Neighbour {
    Point within{};
    std::string item;  ///< Empty if it is this one.
};

class PatchWriter {
public:
    /// With `is_bulk`, the code is right only for a tile that lies in the arrays, and meets no exception.
    PatchWriter(const TilePlan& plan, bool is_bulk) : plan_(plan), is_bulk_(is_bulk) {}

    /// It is zero where the field is overwritten before it is read.
    std::string load_field(int field, const Point& cell);
    std::string load_table(int table, const Linear& index, const Point& cell);
    /// The statements that store those of the patch's cells which are in the tile's middle.
    std::string store_field(int field, const std::function<std::string(const Point& cell)>& value);

    /// Past the edge of the tile it is some other cell, whose error the halo absorbs.
    Neighbour find_neighbour(const Point& cell, const Point& offset);

    /// The new value of each field that the launch writes. `where` needs no place.
    std::map<int, std::string> run_cell(std::size_t launch, const Point& cell, Cell where);

    const std::vector<Part>& parts(const Gather& gather) const {
        return is_bulk_ ? gather.bulk.parts : gather.parts;
    }

    Statements out;

private:
    std::string place(int dimension, const Point& cell);
    std::string index(const Linear& first, const Point& cell);
    Linear index_of(int field) const {
        return {plan_.flow.fields[field].component, plan_.array(field).strides};
    }
    std::int64_t lanes_of(const Span& span, const Linear& first, std::int64_t row) const;
    std::int64_t lanes_of(int field) const;
    std::string load(const std::string& pointer, const std::string& type, const Linear& first,
                     const Point& cell, std::int64_t lanes, const std::vector<std::string>& tests);
    std::vector<std::string> has_cell(int field, const Point& cell);
    std::string meets_exception(const Point& cell, std::int64_t lanes);

    const TilePlan& plan_;
    bool is_bulk_;
};

}  // namespace clary::runtime::fusion
