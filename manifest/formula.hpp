// Arithmetic over the numbers of one launch, which the transpiler writes and the runtime evaluates.
#pragma once

#include <cstdint>
#include <limits>

#include "manifest/functions.hpp"

namespace clary::manifest {

enum class StepOp : std::uint8_t {
    Constant,  ///< a

    // The numbers of a launch.
    GridSize,      ///< Along axis a; 1 past the grid's rank.
    GroupSize,     ///< Along axis a, for a cooperative kernel; 1 past the grid's rank.
    GridRank,      ///< 1 to 3.
    Argument,      ///< The integer or bool parameter a. A uint64 past 2^63 is `overflowed`.
    RealArgument,  ///< The bits of the double parameter a, or of its part b if it is complex.
    Extent,        ///< Of parameter a along axis b. A pointer has one axis: the elements it may reach.
    Stride,        ///< Of array parameter a along axis b, in elements. 1 for a last axis of extent 1.
    Offset,        ///< Elements from the start of the buffer of parameter a to its first element.
    /// 1 if no memory that the kernel writes can be reached through two parameters, else 0. With a positive
    /// a, one of the two is parameter a - 1. A runtime that ignores that only picks a slower variant.
    Disjoint,
    ComputeUnits,  ///< Of the device.
    Layout,        ///< The code of array parameter a. Only an assumption that is not needed may use it.

    // Operations on the earlier steps a and b.
    Add,
    Subtract,
    Multiply,
    FloorDivide,  ///< As Python's. Dividing by zero gives `overflowed`.
    Minimum,
    Maximum,
    LessEqual,  ///< 1 or 0.
    Function,   ///< `function`, for which `overflowed` is a value like any other.
};

struct Step {
    StepOp op = StepOp::Constant;
    std::int64_t a = 0;
    std::int64_t b = 0;
    const HostFunction* function = nullptr;

    bool operator==(const Step&) const = default;
};

/// The position of a step in its variant's list.
using StepIndex = std::int32_t;

/// The value of a step that does not fit in 64 bits. Every operation passes it on.
inline constexpr std::int64_t overflowed = std::numeric_limits<std::int64_t>::min();

constexpr bool is_operation(StepOp op) {
    return op >= StepOp::Add;
}

/// Applies an operation on integers to the values of its two operands.
inline std::int64_t apply(StepOp op, std::int64_t a, std::int64_t b) {
    if (a == overflowed || b == overflowed) return overflowed;
    std::int64_t result = 0;
    switch (op) {
        case StepOp::Add: return __builtin_add_overflow(a, b, &result) ? overflowed : result;
        case StepOp::Subtract: return __builtin_sub_overflow(a, b, &result) ? overflowed : result;
        case StepOp::Multiply: return __builtin_mul_overflow(a, b, &result) ? overflowed : result;
        case StepOp::FloorDivide:
            if (b == 0) return overflowed;
            return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
        case StepOp::Minimum: return a < b ? a : b;
        case StepOp::Maximum: return a < b ? b : a;
        case StepOp::LessEqual: return a <= b ? 1 : 0;
        default: return overflowed;
    }
}

inline std::int64_t apply(const Step& operation, std::int64_t a, std::int64_t b) {
    return operation.op == StepOp::Function ? operation.function->apply(a, b) : apply(operation.op, a, b);
}

/// The runtime refuses a grid size, an extent, a stride or an offset whose magnitude is past this, so the
/// transpiler may rely on it.
inline constexpr std::int64_t largest_size = std::int64_t{1} << 48;

}  // namespace clary::manifest
