// Arrays and their elements: indexing, loading and storing.
#pragma once

#include <cstdint>

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Positions among the parts of an Array.
inline constexpr std::size_t array_base = 0, array_offset = 1, array_valid = 2, array_extents = 3;

/// With no `strides`, it is contiguous.
Value make_array(const ExprPtr& base, const ir::Exprs& extents, const ir::Exprs& strides = {},
                 std::string read_only = {});
inline const Value& extent_of(const Value& array, int axis) {
    return array.parts[array_extents + axis];
}
/// An array over constant data, which one variable holds however often it is used.
Value make_table(Frame& frame, const std::string& name, const Type& element,
                 const std::vector<std::int64_t>& shape, const std::string& bytes);
/// A local_array or a private_array.
Value allocate(Frame& frame, ir::Space space, const Value& shape, const Type& element);

/// An index counted from the end if negative, and whether it is in range. Checks that it is.
std::pair<ExprPtr, ExprPtr> checked_index(Frame& frame, const Value& index, const ExprPtr& extent,
                                          bool may_wrap, const std::string& name, std::string_view axis = {});
/// The view of `array` at `indices`; with one for each axis, a reference to an element. `name` is for faults.
Value index_array(Frame& frame, const Value& array, const std::vector<Value>& indices,
                  const std::string& name);
/// A reference to a field of a record, a part of a complex number or lanes of a vector.
Value member_of(Frame& frame, const Value& reference, const std::string& name);

inline bool is_reference(const Value& value) {
    return value.is(Value::Kind::Array) && value.rank == 0;
}
/// Reads a reference. A record stays one, as in NumPy, and so does any other value.
Value fetch(Frame& frame, const Value& value);
void store(Frame& frame, const Value& reference, const Value& value, const std::string& name);
/// The pointer, the index and the guard with which a statement writes to `reference`.
ir::Exprs write_access(Frame& frame, const Value& reference, const std::string& name);

}  // namespace clary::sema
