// A launch as its cells see it: which point writes a cell, and which neighbours that point reads.
#pragma once

#include <map>
#include <vector>

#include "runtime/fusion/dataflow.hpp"

namespace clary::runtime::fusion {

/// For `cells`, a load gives the field at `offset` from the cell. The opposite ends of an array are
/// neighbours.
struct Read {
    int field = 0;
    Point offset{};
    std::vector<Box> cells;
};

struct Write {
    int node = 0;
    int field = 0;
    std::vector<Box> cells;
    bool depends_on_data = false;  ///< Whether its guard has to be tested in those cells.
};

/// The stores of a launch that have one placement. A sweep has one part, and a boundary kernel one for each
/// side.
struct Part {
    Placement placement;
    std::vector<Write> writes;
    std::map<int, std::vector<Read>> reads;  ///< By node. The one with the most cells comes first.
};

template <typename Visit>
void for_each_read(const Part& part, Visit visit) {
    for (const auto& [node, reads] : part.reads) {
        for (const Read& read : reads) visit(read);
    }
}

/// What a launch does to nearly all the cells: what its largest piece does.
struct Bulk {
    const Piece* piece = nullptr;  ///< Null for a launch that reaches few cells.
    std::vector<Part> parts;       ///< Of that piece alone.
    std::int64_t operations = 0;   ///< For each cell.
};

struct Gather {
    std::vector<Part> parts;
    Bulk bulk;
    std::vector<Box> exceptions;  ///< The cells to which it does anything else.
};

/// One for each launch. They point into `flow`. Throws a Refusal.
std::vector<Gather> find_gathers(const Dataflow& flow);

/// The index of a load from memory that the cycle only reads, if it has a formula that stays in the view.
std::optional<Linear> safe_index(const CycleLaunch& launch, const Piece& piece, int node);

}  // namespace clary::runtime::fusion
