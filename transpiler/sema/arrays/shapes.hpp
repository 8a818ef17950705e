// Shapes, and walking over them.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// One position for each axis, each known to be in range.
using Index = ir::Exprs;

inline Value constant_extent(std::int64_t length) {
    return strong(ir::index_constant(length));
}

ExprPtr size_of(const Shape& shape);
/// A bound on the number of elements, if one is known.
std::optional<std::int64_t> largest_size(const Shape& shape);
bool is_constant(const Shape& shape);
/// Whether an array of this shape is written out element by element.
bool is_small(const Shape& shape);

/// The shape that an integer or a sequence of them gives. A negative extent is a fault, and becomes 0.
Shape as_shape(Frame& frame, const Value& value);
/// An axis that may count from the end.
int as_axis(Frame& frame, const Value& value, int rank);

/// In C order.
ExprPtr flat_position(const Shape& shape, const Index& index);
Index index_at(Frame& frame, const Shape& shape, const ExprPtr& position);

/// Visits the indices in C order: each in turn if the shape is small, or else those of a nest of loops.
void for_each_index(Frame& frame, const Shape& shape, const std::function<void(const Index&)>& visit);

/// Checks that two extents agree, and gives whether they do. `what` begins the message.
ExprPtr require_extent(Frame& frame, const ExprPtr& found, const ExprPtr& wanted, const std::string& what,
                       bool may_be_one = false);
/// The shape that NumPy broadcasts these two to. Stretching each array to it does the checking.
Shape broadcast_shape(Frame& frame, const Shape& a, const Shape& b);

}  // namespace clary::sema
