// Arithmetic on bytes, shorts and bools. It takes 32 bits where its result is sure to fit, and otherwise 64.
#pragma once

#include <optional>

#include "transpiler/sema/state/value.hpp"

namespace clary::sema {

/// The values that a scalar may have, if it is a byte, a short or a bool, or was built from them.
std::optional<Interval> narrow_bounds(const Value& value);

struct NarrowResult {
    Type type;
    std::optional<Interval> bounds;
};
/// The type for `a op b`, whose operands have the `common` type.
NarrowResult narrow_result(Op op, const Value& a, const Value& b, const Type& common);

/// Bounds that cover two values where paths meet. At the head of a loop they grow in a few large steps.
std::optional<Interval> joined_bounds(const Value& a, const Value& b, bool at_loop_head);
/// The next of those steps that covers the interval.
Interval rounded_out(const Interval& interval);

/// A 32-bit word that was built from bytes, as the int32 that OpenCL's functions on bits take it for.
Value as_word(const Value& value);

}  // namespace clary::sema
