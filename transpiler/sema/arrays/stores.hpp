// Assignment to many elements at once. As in NumPy, the right side is read before the left is written.
#pragma once

#include "transpiler/sema/arrays/subscripts.hpp"

namespace clary::sema {

/// `array[index] = value`, or with an `op`, `array[index] op= value`. With no index, it is the whole array.
void store_array(Frame& frame, const Value& array, const std::optional<Value>& index, std::string_view op,
                 const Value& value, const std::string& name);

}  // namespace clary::sema
