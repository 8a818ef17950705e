// What one point of a kernel does, as a list of operations with no branches or loops. The runtime reads it
// to find which elements a launch touches, and to write one kernel for a whole cycle of launches.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "manifest/element.hpp"
#include "manifest/formula.hpp"

namespace clary::manifest {

enum class NodeOp : std::uint8_t {
    Opaque,    ///< Only its C says what it does.
    Constant,  ///< The integer or bool `value`.
    Id,        ///< The point's id along the axis `value`.
    Number,    ///< The step `value`.
    Value,     ///< The scalar parameter `value`.

    // On integers and bools. A result wraps around to fit its type.
    Convert,
    Add,
    Subtract,
    Multiply,
    Divide,  ///< As in C.
    Remainder,
    FloorDivide,  ///< As in Python.
    Modulo,
    BitAnd,
    Minimum,
    Maximum,
    Less,
    Equal,
    Not,
    And,
    Or,

    Select,  ///< A bool, and two values of any type.

    // Of the parameter `value`. The operands are a guard and an index.
    Load,   ///< Gives the element as it was before this point stored to that parameter.
    Store,  ///< The third operand is what is stored.

    Fault,  ///< The point fails if the operand holds.
};

struct Node {
    NodeOp op = NodeOp::Opaque;
    std::int64_t value = 0;
    std::vector<std::int32_t> operands;  ///< Earlier nodes.
    Scalar scalar = Scalar::Int64;
    std::string type;  ///< In C.
    /// A C expression, with `$0` for the first operand. For a Load or a Store, the type that memory holds.
    std::string code;
    std::int32_t extra_cost =
        0;  ///< Of an Opaque node that is no one instruction: about how many more it takes.
};

/// Where a memory parameter's elements lie, as steps. A complex number counts as two elements.
struct ViewSteps {
    StepIndex offset = 0;
    std::vector<StepIndex> extents;
    std::vector<StepIndex> strides;
};

struct Stencil {
    /// Empty if the kernel cannot be fused.
    std::vector<Node> nodes;
    std::vector<Step> steps;
    std::vector<ViewSteps> views;          ///< By parameter.
    std::vector<std::string> definitions;  ///< C that the nodes rely on, in order.
    /// Whether the driver, given no options, computes the nodes' C with the same bits as the variants.
    bool is_reproducible = true;
    /// A function among the nodes whose bits may differ between the lanes of a vector and a single number.
    std::string inexact_function;
    std::string refusal;  ///< Why there are no nodes, in words for people.
};

/// Lets a launch cover only some ids along one axis of its grid, and give those points the same bits.
struct Window {
    int axis = -1;  ///< Negative if the variant has no window.
    // The runtime may replace the values of these two steps, by multiples of `unit` or the grid's size.
    StepIndex start = 0;
    StepIndex stop = 0;
    StepIndex unit = 0;
};

}  // namespace clary::manifest
