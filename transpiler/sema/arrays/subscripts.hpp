// `array[index]` for any index that NumPy takes.
#pragma once

#include "transpiler/sema/arrays/elements.hpp"

namespace clary::sema {

/// Some elements of an array, as an array of their own.
struct Selection {
    Value view;  ///< What the integers, slices and new axes of the index pick.
    Shape shape;
    /// Set if index arrays pick from the view. It gives a reference, from the view and then those arrays.
    ElementFunction gather;
    std::vector<Value> index_arrays;

    Value place(Frame& frame, const Index& index) const;
};

/// Whether the index holds an array or a list, so that NumPy would copy.
bool is_advanced(const Value& index);
/// `name` is the array's, for faults.
Selection select(Frame& frame, const Value& array, const Value& index, const std::string& name);
/// A reference to one element, a view, or a copy of what index arrays pick.
Value subscript_array(Frame& frame, const Value& array, const Value& index, const std::string& name);

/// An IndexError unless the mask has the array's extents from `first_axis` on.
void check_mask(Frame& frame, const Value& mask, const Value& array, int first_axis, const std::string& name);
/// For each axis, the positions of the elements that are true.
std::vector<Value> nonzero(Frame& frame, const Value& mask);

}  // namespace clary::sema
