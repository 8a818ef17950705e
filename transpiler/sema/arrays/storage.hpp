// The memory behind the arrays that a kernel makes. A small array is given memory like any other, so that
// views and changes in place have NumPy's meaning; a later pass turns that memory into variables.
#pragma once

#include "transpiler/sema/arrays/shapes.hpp"

namespace clary::sema {

/// A variable that owns private memory for up to `capacity` elements, or with none a share of the elastic
/// budget.
Handle reserve(Frame& frame, const std::string& name, const Type& element,
               std::optional<std::int64_t> capacity);
/// Like `storage`, for a call to provide.
Handle reserve_like(Frame& frame, const ir::Variable& storage);
/// The contiguous array at the start of the storage. If it does not fit, that is a fault, and it is empty.
Value array_in(Frame& frame, const Handle& storage, Shape shape);

/// A local_array, or a private_array of zeros.
Value allocate(Frame& frame, ir::Space space, const Value& shape, const Type& element);

/// Fills memory that nothing else can see yet. `source` has the target's shape, or is one number.
void initialise(Frame& frame, const Value& target, const Value& source);
/// The elements of an array, in new memory.
Value stored_copy(Frame& frame, const Value& array, const std::string& name = "array");

/// The array in a form that takes any index.
Value indexable(Frame& frame, const Value& array);
/// The array in memory, where it can be changed. For one with a rule, typing starts again.
Value in_memory(Frame& frame, const Value& array);
/// The value as a name holds it: each array in it has an identity, or is a rule that can be given one later.
Value held(Frame& frame, Value value, const std::string& name);
/// Credits the value's new rules to the node in hand, and computes them now if typing has learnt to.
Value with_rules_settled(Frame& frame, Value value);

/// The bytes that one element of each elastic array takes, with the helpers written out.
std::size_t elastic_element_bytes(const ir::Function& function);

}  // namespace clary::sema
