#include "transpiler/sema/values/pointers.hpp"

#include <fmt/format.h>

#include "transpiler/ir/spelling.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

/// The types in which memory holds a `type`: a tuned pointer takes several.
std::vector<Type> stored_types(const Frame& frame, const Type& type) {
    if (!type.is_pointer() || !frame.tuned()) return {type};
    std::vector<Type> types{ir::int64, ir::int64};
    for (const Type& inner : stored_types(frame, type.pointee()))
        types.push_back(inner.pointer(type.pointee_space()));
    return types;
}

Value pointer_from(const Type& type, const ExprPtr& offset, const ExprPtr& length, const ir::Exprs& bases,
                   std::string read_only = {}) {
    return with_parts({.kind = Value::Kind::Pointer, .type = type, .read_only = std::move(read_only)},
                      PointerParts{offset, length, bases});
}

Value advanced(Frame& frame, const Value& pointer, const ExprPtr& distance) {
    PointerParts parts = pointer_parts(pointer);
    ExprPtr& moved = frame.tuned() ? parts.offset : parts.bases.front();
    moved = ir::add(moved, distance);
    return with_parts(pointer, parts);
}

/// A reference to the element in each of the pointer's bases.
std::vector<Value> references(Frame& frame, const Value& pointer, const Value& index, const std::string& name,
                              int count) {
    const PointerParts moved = pointer_parts(advanced(frame, pointer, as_int64(frame, index, "an index")));
    ExprPtr offset = moved.offset, valid = ir::truth(true);
    if (frame.tuned()) {
        const ExprPtr& length = moved.length;
        std::tie(offset, valid) = checked_index(frame, strong(offset), length, false, name);
        if (count > 1) {
            const Value last = strong(ir::add(offset, ir::index_constant(count - 1)));
            valid = ir::both(valid, checked_index(frame, last, length, false, name).second);
        }
    }
    std::vector<Value> found;
    for (const ExprPtr& base : moved.bases)
        found.push_back(make_array({base, offset, valid}, pointer.read_only));
    return found;
}

Value array_as_pointer(Frame& frame, const Value& array) {
    const ArrayParts parts = array_parts(array);
    ExprPtr length = ir::index_constant(1), valid = parts.valid;
    if (frame.tuned()) {
        ExprPtr contiguous = ir::truth(true);
        for (int axis = array.rank; axis-- > 0;) {
            const ExprPtr& extent = extent_of(array, axis).expr;
            const ExprPtr packed = ir::binary(Op::Equal, parts.strides[axis], length);
            contiguous = ir::both(
                ir::either(packed, ir::binary(Op::LessEqual, extent, ir::index_constant(1))), contiguous);
            length = frame.share(ir::multiply(length, extent), "length");
        }
        contiguous = frame.share(contiguous, "contiguous");
        frame.check(contiguous, {manifest::FaultKind::Value,
                                 {"an array that is used as a pointer must be contiguous"},
                                 "the array's layout"});
        if (frame.context.checked) valid = ir::both(valid, contiguous);
    }
    return make_pointer(frame, ir::add(parts.base, parts.offset),
                        ir::select(valid, length, ir::index_constant(0)), array.read_only);
}

}  // namespace

Value make_pointer(Frame& frame, const ExprPtr& base, const ExprPtr& length, std::string read_only) {
    const ExprPtr zero = ir::index_constant(0);
    return pointer_from(base->type, zero, frame.tuned() ? length : zero, {base}, std::move(read_only));
}

Value null_pointer(Frame& frame, const Type& type) {
    ir::Exprs bases;
    for (const Type& stored : stored_types(frame, type.pointee()))
        bases.push_back(ir::constant(stored.pointer(type.pointee_space()), 0));
    return pointer_from(type, ir::index_constant(0), ir::index_constant(0), bases);
}

Value make_cell(Frame& frame, const std::string& name, const Type& type) {
    ir::Exprs bases;
    for (const Type& stored : stored_types(frame, type)) {
        bases.push_back(
            ir::read(std::make_shared<ir::Variable>(ir::Variable{.name = name,
                                                                 .type = stored.pointer(ir::Space::Private),
                                                                 .fixed = true,
                                                                 .length = 1,
                                                                 .cell = true})));
    }

    return pointer_from(type.pointer(ir::Space::Private), ir::index_constant(0),
                        ir::index_constant(frame.tuned() ? 1 : 0), bases);
}

Value as_pointer(Frame& frame, const Value& value, const Type& type) {
    if (value.is(Value::Kind::None) || (value.is_constant() && ir::is_value(value.expr, 0)))
        return null_pointer(frame, type);
    const bool is_array = value.is(Value::Kind::Array) && value.member.empty();
    Value pointer = is_array ? array_as_pointer(frame, value) : value;
    if (!pointer.is(Value::Kind::Pointer) || pointer.type.pointers != type.pointers ||
        ir::element_of(pointer.type) != ir::element_of(type)) {
        frame.expected("a pointer to " + ir::describe(type.pointee()), value,
                       "Use ADDR(x) for an address, and CAST to change a pointer's type.");
    }
    return pointer;
}

Value cast_pointer(Frame& frame, const Value& value, const Type& type) {
    const Value pointer = value.is(Value::Kind::Array)
                              ? as_pointer(frame, value, value.type.pointer(ir::Space::Private))
                              : value;
    if (!pointer.is(Value::Kind::Pointer) || type.pointers > 1 || pointer.type.pointers > 1)
        return as_pointer(frame, value, type);
    const Type target = type.pointee().pointer(pointer.type.space);
    PointerParts parts = pointer_parts(pointer);
    const ExprPtr base = parts.bases.front();
    const auto result = [&] {
        return pointer_from(target, parts.offset, parts.length, {ir::cast(target, base)}, pointer.read_only);
    };
    const auto old_size = static_cast<ir::Integer>(ir::size_of(pointer.type.pointee()));
    const auto new_size = static_cast<ir::Integer>(ir::size_of(type.pointee()));
    if (!frame.tuned() || old_size == new_size) return result();

    const auto rescaled = [&](Op op, const ExprPtr& count) {
        return ir::binary(op, ir::multiply(count, ir::index_constant(old_size)),
                          ir::index_constant(new_size));
    };
    const ExprPtr offset = frame.share(parts.offset, "offset"), zero = ir::index_constant(0);
    parts.offset = rescaled(Op::FloorDivide, offset);
    parts.length = rescaled(Op::FloorDivide, parts.length);
    if (frame.context.checked && old_size % new_size != 0) {
        const ExprPtr address = ir::named(Op::Call, ir::int64, "(long)(size_t)", {base});
        const ExprPtr misplaced =
            ir::binary(Op::Modulo, address,
                       ir::index_constant(static_cast<ir::Integer>(ir::size_of(type.pointee()) &
                                                                   -ir::size_of(type.pointee()))));
        const ExprPtr aligned =
            frame.share(ir::both(ir::binary(Op::Equal, rescaled(Op::Modulo, offset), zero),
                                 ir::binary(Op::Equal, misplaced, zero)),
                        "aligned");
        frame.check(aligned, {manifest::FaultKind::Value,
                              {"the pointer is not aligned for " + ir::describe(type.pointee())},
                              "the pointer's alignment"});
        parts.length = ir::select(aligned, parts.length, zero);
    }
    return result();
}

Value pointer_arithmetic(Frame& frame, std::string_view op, const Value& a, const Value& b) {
    if (op == "-" && a.kind == b.kind && a.type == b.type) {
        return strong(
            ir::make({.op = Op::Distance, .type = ir::int64, .args = {bare_pointer(a), bare_pointer(b)}}));
    }
    const bool first = a.is(Value::Kind::Pointer);
    const Value& distance = first ? b : a;
    if (!distance.is_integral() || (op != "+" && (op != "-" || !first)))
        refuse_operands(frame, op, std::array{a, b});
    const ExprPtr count = as_int64(frame, distance, "an offset");
    return advanced(frame, first ? a : b, op == "-" ? ir::unary(Op::Negate, count) : count);
}

Value address_of(Frame& frame, const Value& reference) {
    if (reference.member.empty()) return array_as_pointer(frame, reference);
    const ArrayParts parts = array_parts(reference);
    const Type& holder = parts.base->type;
    const bool is_lane = !holder.record || reference.member.find('.', 1) != std::string::npos;
    if (is_lane ||
        !ir::is_aligned(*holder.record, reference.member, ir::alignment_of(ir::element_of(reference.type)))) {
        frame.fail(problem::unsupported, "the address of a lane, or of a nested or misaligned field",
                   "Copy it to a variable first.");
    }
    const ExprPtr address = ir::named(Op::Address, reference.type.pointer(holder.space), reference.member,
                                      {parts.base, parts.offset});
    return make_pointer(frame, address, ir::cast(ir::int64, parts.valid), reference.read_only);
}

Value address_of_element(Frame& frame, const Value& array, const Value& element) {
    if (!frame.tuned()) return address_of(frame, element);
    const ArrayParts part = array_parts(element);
    ArrayParts whole = array_parts(array);
    whole.valid = part.valid;
    return advanced(frame, array_as_pointer(frame, with_parts(array, whole)),
                    ir::subtract(part.offset, whole.offset));
}

Value pointer_element(Frame& frame, const Value& pointer, const Value& index, const std::string& name,
                      int count) {
    if (pointer.type.pointers != 1) frame.expected("a pointer to numbers", pointer);
    return references(frame, pointer, index, name, count).front();
}

Value read_through(Frame& frame, const Value& pointer, const Value& index, const std::string& name) {
    if (pointer.type.pointers == 1) return fetch(frame, pointer_element(frame, pointer, index, name));
    ir::Exprs leaves(frame.tuned() ? 0 : 2, ir::index_constant(0));
    for (const Value& reference : references(frame, pointer, index, name, 1))
        leaves.push_back(fetch(frame, reference).expr);
    return pointer_from(pointer.type.pointee(), leaves[0], leaves[1], {leaves.begin() + 2, leaves.end()});
}

void write_through(Frame& frame, const Value& pointer, const Value& index, const Value& value,
                   const std::string& name) {
    if (pointer.type.pointers == 1)
        return store(frame, pointer_element(frame, pointer, index, name), value, name);
    const Value stored = frame.freeze(as_pointer(frame, value, pointer.type.pointee()));
    if (stored.type != pointer.type.pointee() || !stored.read_only.empty())
        frame.expected("a writable " + ir::describe(pointer.type.pointee()).substr(2), value);
    // The plain form stores the base alone.
    std::size_t part = frame.tuned() ? 0 : stored.parts.size() - 1;
    for (const Value& reference : references(frame, frame.freeze(pointer), index, name, 1))
        store(frame, reference, stored.parts[part++], name);
}

ExprPtr bare_pointer(const Value& pointer) {
    const PointerParts parts = pointer_parts(pointer);
    return ir::add(parts.bases.back(), parts.offset);
}

}  // namespace clary::sema
