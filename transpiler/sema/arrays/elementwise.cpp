#include "transpiler/sema/arrays/elementwise.hpp"

#include <algorithm>

#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/arrays/views.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/vectors.hpp"

namespace clary::sema {
namespace {

Value range_as_array(Frame& frame, const Value& range) {
    const Value bounds = frame.share(range, "bound");
    const ExprPtr &start = bounds.parts[0].expr, &step = bounds.parts[2].expr;
    const ExprPtr count =
        ir::is_value(step, 1)
            ? ir::subtract(bounds.parts[1].expr, start)
            : ir::unary(Op::Negate,
                        ir::binary(Op::FloorDivide, ir::subtract(start, bounds.parts[1].expr), step));
    const Shape shape = as_shape(frame, strong(ir::binary(Op::Maximum, count, ir::index_constant(0))));
    return compute(frame, shape, {strong(start), strong(step)},
                   {[](Frame&, std::span<const Value> operands, const Index& index) {
                       return strong(ir::add(operands[0].expr, ir::multiply(index[0], operands[1].expr)));
                   }});
}

/// Arrays of one shape, along a new first axis.
Value stacked(Frame& frame, std::vector<Value> rows) {
    std::vector<Value> samples;
    Shape shape = shape_of(rows[0]);
    for (const Value& row : rows) {
        if (!row.is_array() || row.rank != rows[0].rank)
            frame.fail(problem::bad_shape, "the items of an array must all have the same shape");
        specialise_on(frame, shape_of(row), Need::Storage);
        if (is_constant(shape_of(row)) && !is_constant(shape)) shape = shape_of(row);
    }
    for (Value& row : rows) {
        for (int axis = 0; axis < row.rank; ++axis)
            row = with_extent(frame, row, axis, shape[axis], "the items of an array differ in shape");
    }
    Shape whole = shape;
    whole.insert(whole.begin(), constant_extent(std::ssize(rows)));
    if (is_small(shape)) {
        std::vector<Value> elements;
        for (const Value& row : rows)
            for_each_index(frame, shape,
                           [&](const Index& index) { elements.push_back(element_at(frame, row, index)); });
        return list_elements(frame, whole, elements);
    }
    for (const Value& row : rows) {
        ir::Block unused;
        const BlockScope scope(frame, unused);
        samples.push_back(element_at(frame, row, Index(shape.size(), ir::index_constant(0))));
    }
    const Type type = element_type(frame, samples);
    Value array =
        array_in(frame, reserve(frame, frame.assigned_name("array"), type, largest_size(whole)), whole);
    for (std::size_t row = 0; row < rows.size(); ++row)
        initialise(frame,
                   index_array(frame, array, {weak_integer(static_cast<ir::Integer>(row))}, "the array"),
                   rows[row]);
    return array;
}

/// Adds the numbers of nested sequences in C order. False if there is anything else, or if their lengths
/// differ.
bool add_numbers(Frame& frame, const Value& value, std::size_t depth, Shape& shape,
                 std::vector<Value>& numbers) {
    if (!value.is(Value::Kind::Tuple)) {
        numbers.push_back(fetch(frame, value));
        return depth == shape.size() && !is_array_like(value);
    }
    if (depth == shape.size() && numbers.empty()) shape.push_back(constant_extent(std::ssize(value.parts)));
    if (depth >= shape.size() || longest_of(shape[depth]) != std::ssize(value.parts)) return false;
    return std::ranges::all_of(
        value.parts, [&](const Value& part) { return add_numbers(frame, part, depth + 1, shape, numbers); });
}

}  // namespace

bool is_array_like(const Value& value) {
    return value.is_array() || value.is(Value::Kind::Tuple) || value.is(Value::Kind::Range);
}

Value as_array(Frame& frame, const Value& value) {
    if (value.is(Value::Kind::Range)) return range_as_array(frame, value);
    if (value.is_vector()) return as_array(frame, lanes_as_tuple(frame, value));
    if (!value.is(Value::Kind::Tuple)) return fetch(frame, value);
    // The numbers find their type together, so that [[1, 0], [x, y]] has that of x and y.
    Shape shape;
    std::vector<Value> items;
    if (add_numbers(frame, value, 0, shape, items)) return list_elements(frame, shape, items);
    items.clear();
    for (const Value& part : value.parts) items.push_back(as_array(frame, part));
    return stacked(frame, std::move(items));
}

Value elementwise(Frame& frame, std::vector<Value> operands, const ScalarFunction& function) {
    Shape shape;
    for (Value& operand : operands) {
        if (is_array_like(operand)) operand = as_array(frame, operand);
        if (!operand.is_array()) continue;
        specialise_on(frame, shape_of(operand), Need::Speed);
        shape = broadcast_shape(frame, shape, shape_of(operand));
    }
    for (Value& operand : operands)
        operand = stretched(frame, operand, shape, "operands could not be broadcast together");
    const ElementFunction element = [function](Frame& frame, std::span<const Value> operands,
                                               const Index& index) {
        std::vector<Value> elements;
        for (const Value& operand : operands) elements.push_back(element_at(frame, operand, index));
        return function(frame, std::move(elements));
    };
    return compute(frame, shape, std::move(operands), {.element = element, .is_elementwise = true});
}

Value converted_array(Frame& frame, const Value& array, const Type& type) {
    Value copy =
        elementwise(frame, {array},
                    [type, is_same = type == array.type](Frame& frame, const std::vector<Value>& elements) {
                        return is_same ? elements[0] : convert_to_named(frame, elements[0], type);
                    });
    if (copy.is_array()) copy.type = type;
    return copy;
}

Value filled(Frame& frame, const Shape& shape, const Value& value, const Type& type) {
    if (is_array_like(value))
        return converted_array(
            frame, stretched(frame, as_array(frame, value), shape, "the value does not fit the shape"), type);
    Value array =
        compute(frame, shape, {frame.share(convert_to_named(frame, value, type))},
                {.element = [](Frame&, std::span<const Value> operands, const Index&) { return operands[0]; },
                 .is_elementwise = true});
    if (array.is_array()) array.type = type;
    return array;
}

}  // namespace clary::sema
