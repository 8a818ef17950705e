// Writes the C that computes one cell of a launch.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/fusion/gather.hpp"

namespace clary::runtime::fusion {

/// A variable or a constant in C.
struct Value {
    std::string code;
    bool is_steady = true;  ///< Whether it is the same in every cycle.
};

/// A long.
std::string code_of(const Linear& value, const std::array<std::string, 3>& place);

/// The statements of a loop over cycles. Each expression is computed once, before the loop if it can be.
class Statements {
public:
    Value let(const std::string& type, const std::string& code, bool is_steady);
    /// Adds a statement to the loop, after which memory may hold other values.
    void add(const std::string& statement);

    std::string before_loop;
    std::string in_loop;

private:
    std::map<std::string, std::string> steady_;
    std::map<std::string, std::string> changing_;
    int count_ = 0;
};

/// Whether the cell at `place` is one of these. It may be "true".
Value is_among(const std::vector<Box>& cells, const std::array<std::string, 3>& place, const Point& extents,
               Statements& out);

/// What a generated kernel takes besides its fields: `table_0` and so on, which are the memory that the cycle
/// only reads, and `inputs`, which has a row of all the launches' inputs for each `cycle`.
struct Inputs {
    explicit Inputs(const Dataflow& flow);

    /// Those two kinds, as C's parameters, each with a comma after it.
    std::string parameters() const;

    /// The definitions that the launches' C needs.
    std::string head;
    std::vector<Span> tables;
    std::vector<std::vector<int>> places;  ///< By launch and node: its column, or for a load its table.
    int columns = 0;
};

/// Where a cell is, and how to reach its neighbours.
struct Cell {
    std::array<std::string, 3> place;  ///< By dimension: an integer.
    std::function<Value(int field, const Point& offset)> neighbour;
    /// Loads the element of a table at this index into its buffer, in terms of the cell's place.
    std::function<Value(int table, const Linear& index)> table_element;
};

class PointWriter {
public:
    /// With `bulk`, the code is right only where the launch does what that piece does.
    PointWriter(const Dataflow& flow, const Inputs& inputs, std::size_t launch, const Part& part,
                const Piece* bulk, Cell cell, Statements& out);

    Value stored(const Write& write) { return value(nodes_[write.node].operands[2]); }
    /// Whether the store happens. It may be "true".
    Value happens(const Write& write);

private:
    Value value(int node);
    Value compute(int node);
    Linear by_cell(const Linear& by_point) const;
    Value id(const Point& factors);
    Value input(int node);
    Value field_load(int node);
    std::optional<Linear> table_index(int node) const;
    Value table_load(int node);
    Value is_among(const std::vector<Box>& cells);

    const Dataflow& flow_;
    const Inputs& inputs_;
    std::size_t position_;
    const CycleLaunch& launch_;
    const std::vector<manifest::Node>& nodes_;
    const Part& part_;
    const Piece* bulk_;
    Cell cell_;
    Statements& out_;
    std::map<int, Value> values_;
};

}  // namespace clary::runtime::fusion
