// Arrays and their elements: indexing, loading and storing.
#pragma once

#include <cstdint>

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// An array over constant data, which one variable holds however often it is used.
Value make_table(Frame& frame, const std::string& name, const Type& element,
                 const std::vector<std::int64_t>& shape, const std::string& bytes);
/// An index counted from the end if negative, and whether it is in range. Checks that it is.
std::pair<ExprPtr, ExprPtr> checked_index(Frame& frame, const Value& index, const ExprPtr& extent,
                                          bool may_wrap, const std::string& name, std::string_view axis = {});
/// The same along one axis of an array.
std::pair<ExprPtr, ExprPtr> checked_axis(Frame& frame, const Value& array, int axis, const Value& index,
                                         const std::string& name);

/// The view of `array` at `indices`; with one for each axis, a reference to an element. `name` is for faults.
Value index_array(Frame& frame, const Value& array, const std::vector<Value>& indices,
                  const std::string& name);
/// The array with these axes whose first element lies `distance` elements past that of `array`.
Value moved_view(Frame& frame, const Value& array, const ExprPtr& distance, Shape shape = {},
                 ir::Exprs strides = {});

/// A field of a record, a part of a complex number or lanes of a vector: of one element, or of each of an
/// array.
Value member_of(Frame& frame, const Value& reference, const std::string& name);

inline bool is_reference(const Value& value) {
    return value.is(Value::Kind::Array) && value.rank == 0;
}
/// Reads a reference. A record stays one, as in NumPy, and so does any other value.
Value fetch(Frame& frame, const Value& value);
void store(Frame& frame, const Value& reference, const Value& value, const std::string& name);
/// The same, to memory that no value leads to yet.
void store_unseen(Frame& frame, const Value& reference, const Value& value);

/// The pointer, the index and the guard with which a statement writes to `reference`. Only memory that
/// no value leads to has no `name`.
ir::Exprs write_access(Frame& frame, const Value& reference, const std::string& name);

}  // namespace clary::sema
