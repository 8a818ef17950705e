// Making the pending values behind arrays, and keeping them from growing without end.
#pragma once

#include "python/bindings/view.hpp"

namespace clary::bindings {

using Objects = std::span<PyObject* const>;

/// The shape that the arrays among these broadcast to.
Window common_shape(Objects objects);
/// With `drops_ones`, the array may have more axes, of length one, in front.
Operand broadcast(const View& view, Extents shape, bool drops_ones = false);
/// Throws if no memory could have that many.
std::size_t checked_bytes(Extents shape, const manifest::Element& element);

/// With no operands yet.
Expression applied(const Step& step, Extents shape, const View& like);
ValuePtr make_value(Expression expression);
bool reads_shared_memory(const Value& value);
/// Decides whether a value that has just been given to an array may stay pending.
void admit(const ValuePtr& value, bool reads_shared);
/// A new array.
py::object publish(Expression expression, PyTypeObject* type);

}  // namespace clary::bindings
