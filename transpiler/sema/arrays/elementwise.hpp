// Operations on whole arrays, element by element.
#pragma once

#include "transpiler/sema/arrays/elements.hpp"

namespace clary::sema {

/// Whether NumPy would make an array with axes of it: an array, a tuple, a list or a range.
bool is_array_like(const Value& value);
/// Such a value, or a vector, as an array. A number stays one.
Value as_array(Frame& frame, const Value& value);

using ScalarFunction = std::function<Value(Frame&, std::vector<Value>)>;

/// Applies the function to the elements of the operands, broadcast against each other.
Value elementwise(Frame& frame, std::vector<Value> operands, const ScalarFunction& function);

/// A new array with the same elements, converted as `astype` does.
Value converted_array(Frame& frame, const Value& array, const Type& type);
/// An array whose every element is `value`, or is broadcast from it.
Value filled(Frame& frame, const Shape& shape, const Value& value, const Type& type);

}  // namespace clary::sema
