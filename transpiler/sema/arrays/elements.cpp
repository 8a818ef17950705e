#include "transpiler/sema/arrays/elements.hpp"

#include <algorithm>
#include <utility>

#include "transpiler/ir/builtins.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

/// While it lives, a rule's faults point at the line that made the rule, and the simulator hears nothing
/// twice.
class Replay {
public:
    Replay(Frame& frame, const base::Location& location)
        : frame_(frame),
          location_(std::exchange(frame.pinned_location, location)),
          was_quiet_(std::exchange(frame.is_quiet, true)) {}
    ~Replay() {
        frame_.pinned_location = location_;
        frame_.is_quiet = was_quiet_;
    }
    Replay(const Replay&) = delete;
    Replay& operator=(const Replay&) = delete;

private:
    Frame& frame_;
    std::optional<base::Location> location_;
    bool was_quiet_;
};

/// Keeps a long chain of operations from making one deep expression.
Value shallow(Frame& frame, Value element) {
    constexpr int largest = 40;
    for_each_leaf(element, [&](Value& leaf, const std::string&) {
        if (leaf.expr->size > largest) leaf.expr = frame.share(leaf.expr, "part");
    });
    return element;
}

Value as_element(Frame& frame, const Value& value, const Type& type) {
    const bool is_half = type.is_number() && type.scalar == Scalar::Float16;
    return shallow(frame,
                   convert_to_named(
                       frame, value,
                       is_half && value.is_float() && value.expr->type == ir::float32 ? ir::float32 : type));
}

bool holds_records(std::span<const Value> operands) {
    return std::ranges::any_of(operands, [](const Value& operand) { return operand.type.record != nullptr; });
}

}  // namespace

Type element_type(Frame& frame, std::span<const Value> elements) {
    if (elements.empty()) return frame.context.real;
    if (is_reference(elements[0])) return elements[0].type;
    std::vector<Value> numbers;
    bool is_complex = false;
    for (const Value& element : elements) {
        is_complex = is_complex || element.is(Value::Kind::Complex);
        numbers.push_back(element.is(Value::Kind::Complex) ? element.parts[0] : element);
        if (!numbers.back().is_number()) frame.expected("a number for an element of an array", element);
    }
    const auto [common, weak] = common_type(frame, "array", numbers, Widen::No);
    Type type = weak && common.is_float() ? frame.context.real : common;
    if (!is_complex) return type;
    return {.scalar = type == ir::float32 ? Scalar::Complex64 : Scalar::Complex128};
}

Value list_elements(Frame& frame, const Shape& shape, const std::vector<Value>& elements,
                    const std::optional<Type>& type) {
    Value array{.kind = Value::Kind::Computed,
                .rank = static_cast<int>(shape.size()),
                .parts = shape,
                .type = type ? *type : element_type(frame, elements)};
    for (const Value& element : elements) array.parts.push_back(as_element(frame, element, array.type));
    return array;
}

Value compute(Frame& frame, const Shape& shape, std::vector<Value> operands, ElementRule rule) {
    rule.location = frame.location();
    if (shape.empty()) return fetch(frame, rule.element(frame, operands, {}));
    if (is_small(shape) && largest_size(shape) > 0 && !holds_records(operands)) {
        std::vector<Value> elements;
        std::optional<Replay> replay;
        for_each_index(frame, shape, [&](const Index& index) {
            elements.push_back(fetch(frame, rule.element(frame, operands, index)));
            if (!replay) replay.emplace(frame, rule.location);
        });
        return list_elements(frame, shape, elements);
    }

    for (Value& operand : operands) {
        operand = indexable(frame, operand);
        rule.is_costly = rule.is_costly || (operand.rule && operand.rule->is_costly);
    }
    Value array{.kind = Value::Kind::Computed, .rank = static_cast<int>(shape.size()), .parts = shape};
    {
        ir::Block unused;
        const BlockScope scope(frame, unused);
        const Value sample =
            fetch(frame,
                  rule.element(frame, operands, Index(shape.size(), ir::read(ir::variable("k", ir::int64)))));
        array.type = element_type(frame, {&sample, 1});
        const auto is_slow = [](const ir::Expr& expr) {
            return expr.builtin != nullptr && !expr.builtin->has(ir::trait::cheap);
        };
        rule.is_slow = ir::any_expr(unused, is_slow) ||
                       std::ranges::any_of(leaves_of(sample),
                                           [&](const ExprPtr& leaf) { return ir::any_expr(leaf, is_slow); });
    }
    array.parts.insert(array.parts.end(), operands.begin(), operands.end());
    array.rule = std::make_shared<const ElementRule>(std::move(rule));
    frame.context.has_rules = true;
    return array;
}

std::span<const Value> operands_of(const Value& computed) {
    return std::span(computed.parts).subspan(computed.rank);
}

Value place_at(Frame& frame, const Value& array, const Index& index) {
    if (!array.is_array()) return array;
    frame.spend(1);
    if (array.rule) {
        const Replay replay(frame, array.rule->location);
        return as_element(frame, fetch(frame, array.rule->element(frame, operands_of(array), index)),
                          array.type);
    }
    if (is_listed(array)) {
        const ExprPtr position = flat_position(shape_of(array), index);
        if (!ir::is_constant(position)) return place_at(frame, indexable(frame, array), index);
        // Only after a fault is it out of range.
        const bool is_there = position->integer >= 0 && position->integer < std::ssize(operands_of(array));
        return is_there ? operands_of(array)[static_cast<std::size_t>(position->integer)]
                        : as_element(frame, weak_integer(0), array.type);
    }
    const ArrayParts parts = array_parts(array);
    ExprPtr distance = parts.strides.empty() ? flat_position(parts.shape, index) : ir::index_constant(0);
    for (std::size_t axis = 0; axis < parts.strides.size(); ++axis)
        distance = ir::add(distance, ir::multiply(index[axis], parts.strides[axis]));
    return moved_view(frame, array, distance);
}

Value element_at(Frame& frame, const Value& array, const Index& index) {
    return fetch(frame, place_at(frame, array, index));
}

Value guarded(Frame& frame, Value array, const ExprPtr& valid) {
    if (ir::is_value(valid, 1)) return array;
    array = indexable(frame, array);
    if (array.is(Value::Kind::Array)) {
        ArrayParts parts = array_parts(array);
        parts.valid = ir::both(parts.valid, valid);
        return with_parts(std::move(array), parts);
    }
    if (!array.rule) return array;
    for (Value& part : array.parts) part = guarded(frame, std::move(part), valid);
    return array;
}

}  // namespace clary::sema
