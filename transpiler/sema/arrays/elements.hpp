// Arrays that are computed. A small one lists its elements. Any other has a rule, which gives the element at
// an index where that is consumed, so that a chain of operations becomes one loop with no memory in between.
#pragma once

#include <span>
#include "transpiler/sema/arrays/shapes.hpp"

namespace clary::sema {

/// It must reach every leaf through the operands, because those are renamed as the array is passed around.
using ElementFunction = std::function<Value(Frame&, std::span<const Value> operands, const Index&)>;

struct ElementRule {
    ElementFunction element;
    bool is_elementwise = false;  ///< Whether it reads its operands only at its own index.
    bool is_costly = false;  ///< Whether an element takes a reduction, so that it should be computed once.
    bool is_slow =
        false;  ///< Whether it takes a function such as sin, which is worth computing once for many uses.
    base::Location location;
};

/// The array whose elements follow the rule. With no axes, its one element.
Value compute(Frame& frame, const Shape& shape, std::vector<Value> operands, ElementRule rule);
/// The array of these numbers, in their common type unless one is given.
Value list_elements(Frame& frame, const Shape& shape, const std::vector<Value>& elements,
                    const std::optional<Type>& type = {});

/// The type that an array holds these numbers in.
Type element_type(Frame& frame, std::span<const Value> elements);
/// What follows a Computed's extents.
std::span<const Value> operands_of(const Value& computed);
inline bool is_listed(const Value& value) {
    return value.is(Value::Kind::Computed) && !value.rule;
}

/// A reference to the element if the array is in memory, or else its value. Anything but an array is itself.
Value place_at(Frame& frame, const Value& array, const Index& index);
Value element_at(Frame& frame, const Value& array, const Index& index);

/// The same array, which reads no memory unless `valid` holds.
Value guarded(Frame& frame, Value array, const ExprPtr& valid);

}  // namespace clary::sema
