// Other ways to see the same elements: slices, transposes, broadcasting and reshaping.
#pragma once

#include "transpiler/sema/arrays/elements.hpp"

namespace clary::sema {

/// Where a view reads along one axis of its source: at `start`, plus `step` times its own index along `axis`.
struct AxisMap {
    int axis = -1;  ///< None for a fixed position.
    ExprPtr start = ir::index_constant(0);
    ExprPtr step = ir::index_constant(1);
};

/// The view with this shape. There is a map for each axis of `array`.
Value remapped(Frame& frame, const Value& array, const Shape& shape, const std::vector<AxisMap>& maps);

/// The positions that a Slice picks along an axis, and how many they are.
std::pair<AxisMap, Value> slice_axis(Frame& frame, const Value& slice, const Value& extent);

Value transposed(Frame& frame, const Value& array, const std::vector<int>& axes);
/// With its axes in reverse order.
Value transposed(Frame& frame, const Value& array);
/// With a new axis of length 1 before `axis`.
Value with_new_axis(Frame& frame, const Value& array, int axis);

/// The array broadcast to `shape`. A mismatch is a fault, whose message `what` begins. A number stays one.
Value stretched(Frame& frame, const Value& array, const Shape& shape, const std::string& what);
/// The array, which must have this extent along `axis` already.
Value with_extent(Frame& frame, const Value& array, int axis, const Value& extent, const std::string& what);

/// A view if the layout allows one. One extent may be -1.
Value reshaped(Frame& frame, const Value& array, std::vector<Value> extents);
/// The elements in C order, as a new array.
Value flattened(Frame& frame, const Value& array);

}  // namespace clary::sema
