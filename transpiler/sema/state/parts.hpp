// The leaves of arrays and pointers, by name. Nothing else knows their order in Value::parts.
#pragma once

#include "transpiler/sema/state/value.hpp"

namespace clary::sema {

struct ArrayParts {
    ExprPtr base;
    ExprPtr offset = ir::index_constant(0);  ///< Always 0 in the plain form, which moves the base.
    ExprPtr valid = ir::truth(true);         ///< False after a fault, so that no access is made.
    Shape shape;
    ir::Exprs strides;  ///< In elements. Empty in the plain form if the array is contiguous.
};

ArrayParts array_parts(const Value& array);
/// An array with the type and the other properties of `like`.
Value with_parts(Value like, const ArrayParts& parts);
Value make_array(const ArrayParts& parts, std::string read_only = {});

/// Of an Array or a Computed.
Shape shape_of(const Value& array);
const Value& extent_of(const Value& array, int axis);
/// Those that it has, or those of a contiguous array.
ir::Exprs strides_of(const ArrayParts& parts);

struct PointerParts {
    ExprPtr offset;
    ExprPtr length;   ///< Of the memory that it may reach.
    ir::Exprs bases;  ///< One for each leaf of what it points to.
};

PointerParts pointer_parts(const Value& pointer);
Value with_parts(Value like, const PointerParts& parts);

/// What the name of a variable for this part of the value ends in, such as "_real" or "_shape0".
std::string part_suffix(const Value& value, std::size_t index);

}  // namespace clary::sema
