// Sums and the like over the axes of an array, and the products that are made of them.
#pragma once

#include "transpiler/sema/arrays/elements.hpp"

namespace clary::sema {

enum class Reduction : std::uint8_t {
    Sum,
    Product,
    Mean,
    Minimum,
    Maximum,
    ArgMinimum,
    ArgMaximum,
    Any,
    All
};

/// Reduces over `axes`. With `keeps_axes`, those stay, with length 1.
Value reduce_array(Frame& frame, Reduction reduction, const Value& array, std::vector<int> axes,
                   bool keeps_axes = false);
/// Over all its axes.
Value reduce_array(Frame& frame, Reduction reduction, const Value& array);

/// `a @ b`
Value matrix_product(Frame& frame, const Value& a, const Value& b);

}  // namespace clary::sema
