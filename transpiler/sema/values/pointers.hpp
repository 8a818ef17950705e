// The pointers of the declared form. In the tuned form each carries the bounds of its buffer.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// A pointer to the first of `length` elements.
Value make_pointer(Frame& frame, const ExprPtr& base, const ExprPtr& length, std::string read_only = {});
Value null_pointer(Frame& frame, const Type& type);
/// Memory for a variable of `type` whose address is taken, as a pointer to it.
Value make_cell(Frame& frame, const std::string& name, const Type& type);

/// A pointer, or a contiguous array, as a pointer to the elements of `type`. It keeps its own address space.
Value as_pointer(Frame& frame, const Value& value, const Type& type);
/// CAST: the same memory, read as the elements of `type`.
Value cast_pointer(Frame& frame, const Value& pointer, const Type& type);
Value pointer_arithmetic(Frame& frame, std::string_view op, const Value& a, const Value& b);
/// ADDR of a reference to an element or a member.
Value address_of(Frame& frame, const Value& reference);
/// The same for an element or a row of `array`, from which the pointer can reach all the others.
Value address_of_element(Frame& frame, const Value& array, const Value& element);

/// A checked reference to `pointer[index]`, which is not itself a pointer. With a `count`, that many
/// elements from there are checked.
Value pointer_element(Frame& frame, const Value& pointer, const Value& index, const std::string& name,
                      int count = 1);
/// `pointer[index]`, of any type.
Value read_through(Frame& frame, const Value& pointer, const Value& index, const std::string& name);
void write_through(Frame& frame, const Value& pointer, const Value& index, const Value& value,
                   const std::string& name);

/// The pointer as C sees it.
ExprPtr bare_pointer(const Value& pointer);

}  // namespace clary::sema
