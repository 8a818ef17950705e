#include "transpiler/sema/access/sequences.hpp"

#include "transpiler/sema/access/attributes.hpp"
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

Sequence iterator_sequence(Frame& frame, const Value& iterator, const std::string& name) {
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
    if (iterable.is(Value::Kind::Range)) return range_sequence(frame, iterable);
    if (iterable.is(Value::Kind::Iterator)) return iterator_sequence(frame, iterable, name);
    const auto item = [&frame, iterable, name](const ExprPtr& position) {
        return fetch(frame, subscript(frame, iterable, strong(position), name));
    };
    if (iterable.is(Value::Kind::Tuple)) return {ir::index_constant(std::ssize(iterable.parts)), item, true};
    if (iterable.is(Value::Kind::Array) && iterable.rank > 0) return {extent_of(iterable, 0).expr, item};
    if (is_reference(iterable))
        return {ir::index_constant(std::ssize(iterable.type.record->fields)), item, true};
    frame.expected("a range, an array, a tuple or a vector", iterable, "To count, use range(n).");
}

std::vector<Value> items_of(Frame& frame, const Value& iterable, const std::string& name) {
    if (iterable.is(Value::Kind::Tuple)) return iterable.parts;
    const Sequence sequence = sequence_of(frame, frame.share(iterable), name);
    if (!ir::is_constant(sequence.length)) frame.fail(problem::not_constant, "the length of '" + name + "'");
    std::vector<Value> items;
    for (ir::Integer position = 0; position < sequence.length->integer; ++position) {
        frame.spend(100);
        items.push_back(sequence.item(ir::index_constant(position)));
    }
    return items;
}

}  // namespace clary::sema
