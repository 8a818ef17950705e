// The pending values beneath one operand, as the instructions of one kernel.
#pragma once

#include "python/bindings/expressions/value.hpp"

namespace clary::bindings {

/// A counter runs along an axis of the result, or through the loop of a reduction.
inline constexpr std::size_t most_loops = 4;
inline constexpr std::size_t most_counters = max_view_rank + most_loops;
using PerCounter = std::array<std::int64_t, most_counters>;

/// A position in a value: the offset, and for each counter, `(counter + shift) % extent * stride`.
struct Address {
    bool operator==(const Address&) const = default;

    std::int64_t offset = 0;
    PerCounter strides{};
    PerCounter shifts{};
};

/// An axis of a gather's source, along which an operand chooses.
struct PickedAxis {
    std::int64_t extent;
    std::int64_t stride;
};

/// Elements that a kernel reads or writes.
struct Access {
    ValuePtr value;  ///< Null for the result, and for positions.
    py::object dtype;
    const manifest::Element* element = nullptr;
    Address address;
    std::vector<PickedAxis> picked;  ///< One for each operand of its load.
};

/// As in clary/_expressions/structure.py.
enum class Opcode : std::uint8_t { Load, Scalar, Position, Apply, Loop, KeptTerm };

struct Instruction {
    Opcode opcode;
    std::size_t item = 0;  ///< Its access, its scalar, its loop's counter, or the loop that keeps it.
    const Step* step = nullptr;
    std::vector<std::size_t> operands;  ///< Earlier instructions.
};

/// The last instruction gives the result.
struct Program {
    /// Joins neighbouring axes along which every access runs on.
    void merge_axes();
    /// Makes a single element a row of one, so that it shares the kernel of longer rows.
    void require_axis();
    /// The part at one position along the first axis.
    Program part_at(std::int64_t position) const;
    /// The elements that an access may reach.
    Operand reach(const Access& access) const;

    std::size_t rank = 0;  ///< The first counters are the result's axes, in the order of its memory.
    std::size_t counters = 0;
    PerCounter extents{};
    bool walks_rows = false;  ///< Whether a point loops over the last axis, to share its row's reductions.
    Access result;
    std::vector<Access> accesses;
    std::vector<py::object> scalars;
    std::vector<Instruction> instructions;
    struct Inlined {
        ValuePtr value;
        double times;  ///< How often its elements are computed, on average.
    };
    std::vector<Inlined> inlined;  ///< The first has the others beneath it.
    py::object kernels;            ///< See Expression::kernels.
    /// If this is set, the rest is unfinished: the value must be stored first.
    ValuePtr obstacle;
};

/// What gives each element of `target`, from a `source` of that shape. `is_last_use` promises that no other
/// kernel will compute the source's value.
Program flatten(const Operand& target, const Operand& source, bool is_last_use);

}  // namespace clary::bindings
