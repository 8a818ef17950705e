#include "transpiler/sema/access/sequences.hpp"

#include <algorithm>
#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/arrays/elements.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/vectors.hpp"

namespace clary::sema {
namespace {

Sequence range_sequence(Frame& frame, const Value& range) {
    const ExprPtr start = as_index(frame, range.parts[0], "a range"),
                  stop = as_index(frame, range.parts[1], "a range");
    const ExprPtr step = as_index(frame, range.parts[2], "a range"), zero = ir::index_constant(0);
    // An empty range ends at its start, because its span could overflow.
    const ExprPtr end =
        ir::is_value(start, 0) && ir::is_value(step, 1)
            ? stop
            : ir::select(ir::binary(Op::Greater, step, zero), ir::binary(Op::Maximum, stop, start),
                         ir::binary(Op::Minimum, stop, start));
    // Rounding the span up is rounding its negative down.
    const ExprPtr steps =
        ir::is_value(step, 1)
            ? ir::subtract(end, start)
            : ir::unary(Op::Negate, ir::binary(Op::FloorDivide, ir::subtract(start, end), step));
    return {ir::binary(Op::Maximum, steps, zero),
            [=](const ExprPtr& position) { return strong(ir::add(start, ir::multiply(position, step))); }};
}

Sequence product_sequence(Frame& frame, const Value& product, const std::string& name) {
    std::vector<Sequence> factors;
    Shape shape;
    bool has_any_items = false;
    for (const Value& part : product.parts) {
        shape.push_back(
            strong(frame.share(factors.emplace_back(sequence_of(frame, part, name)).length, "length")));
        has_any_items = has_any_items ||
                        (part.is(Value::Kind::Tuple) && !std::ranges::all_of(part.parts, &Value::is_scalar));
    }
    const auto item = [&frame, factors, shape](const ExprPtr& position) {
        const Index index = index_at(frame, shape, position);
        Value items = compound(Value::Kind::Tuple, {});
        for (std::size_t axis = 0; axis < index.size(); ++axis)
            items.parts.push_back(factors[axis].item(index[axis]));
        return items;
    };
    return {size_of(shape), item, has_any_items && is_constant(shape)};
}

Sequence iterator_sequence(Frame& frame, const Value& iterator, const std::string& name) {
    if (iterator.text == "product") return product_sequence(frame, iterator, name);
    if (iterator.text == "generator")
        return sequence_of(frame, compound(Value::Kind::Tuple, iterator.parts), name);
    if (iterator.text == "zip") {
        std::vector<Sequence> inputs;
        Sequence zipped{ir::index_constant(0)};
        for (const Value& part : iterator.parts) {
            const Sequence& input = inputs.emplace_back(sequence_of(frame, part, name));
            zipped.length =
                inputs.size() == 1 ? input.length : ir::binary(Op::Minimum, zipped.length, input.length);
            zipped.unroll = zipped.unroll || input.unroll;
        }
        zipped.unroll = zipped.unroll && ir::is_constant(zipped.length);
        zipped.item = [inputs](const ExprPtr& position) {
            Value items = compound(Value::Kind::Tuple, {});
            for (const Sequence& input : inputs) items.parts.push_back(input.item(position));
            return items;
        };
        return zipped;
    }
    const Sequence inner = sequence_of(frame, iterator.parts[0], name);
    Sequence outer = inner;
    if (iterator.text == "reversed") {
        outer.item = [inner](const ExprPtr& position) {
            return inner.item(ir::subtract(ir::subtract(inner.length, ir::index_constant(1)), position));
        };
    } else {
        outer.item = [inner, &frame, first = iterator.parts[1]](const ExprPtr& position) {
            const Value count = arithmetic(frame, "+", first, number(position, ir::is_constant(position)));
            return compound(Value::Kind::Tuple, {count, inner.item(position)});
        };
    }
    return outer;
}

}  // namespace

Sequence sequence_of(Frame& frame, const Value& iterable, const std::string& name) {
    if (iterable.is_vector()) return sequence_of(frame, lanes_as_tuple(frame, iterable), name);
    if (iterable.is(Value::Kind::Text)) return sequence_of(frame, characters_of(frame, iterable), name);
    if (iterable.is(Value::Kind::Range)) return range_sequence(frame, iterable);
    if (iterable.is(Value::Kind::Iterator)) return iterator_sequence(frame, iterable, name);
    const auto item = [&frame, iterable, name](const ExprPtr& position) {
        // A named tuple may define __getitem__, which iteration does not use.
        if (iterable.of_class != nullptr)
            return subscript(frame, compound(Value::Kind::Tuple, iterable.parts), strong(position), name);
        return fetch(frame, subscript(frame, iterable, strong(position), name));
    };
    if (iterable.is(Value::Kind::Tuple)) return {ir::index_constant(std::ssize(iterable.parts)), item, true};
    if (iterable.is_array()) return {extent_of(iterable, 0).expr, item, is_listed(iterable)};
    if (is_reference(iterable) && iterable.type.record)
        return {ir::index_constant(std::ssize(iterable.type.record->fields)), item, true};
    frame.expected("a range, an array, a tuple, a list or a vector", iterable, "To count, use range(n).");
}

std::vector<Value> items_of(Frame& frame, const Value& iterable, const std::string& name) {
    if (iterable.is(Value::Kind::Tuple)) return iterable.parts;
    const Sequence sequence = sequence_of(frame, frame.share(iterable), name);
    specialise_on(frame, sequence.length, Need::Constant);
    if (!ir::is_constant(sequence.length)) frame.fail(problem::not_constant, "the length of '" + name + "'");
    std::vector<Value> items;
    for (ir::Integer position = 0; position < sequence.length->integer; ++position) {
        frame.spend(100);
        items.push_back(sequence.item(ir::index_constant(position)));
    }
    return items;
}

Value characters_of(Frame& frame, const Value& text) {
    frame.spend(text.text.size());
    Value characters = compound(Value::Kind::Tuple, {});
    for (const char byte : text.text) {
        const bool continues = (static_cast<unsigned char>(byte) & 0xc0U) == 0x80;  // In UTF-8.
        if (!continues || characters.parts.empty()) characters.parts.push_back(text_value({}));
        characters.parts.back().text += byte;
    }
    return characters;
}

}  // namespace clary::sema
