#include "transpiler/sema/values/memory.hpp"

#include <fmt/format.h>

#include "transpiler/base/limits.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/vectors.hpp"

namespace clary::sema {
namespace {

const ExprPtr& part_of(const Value& array, std::size_t position) {
    return array.parts[position].expr;
}

Value contiguous_array(const ir::VariablePtr& storage, const std::vector<std::int64_t>& shape,
                       bool with_strides, std::string read_only) {
    ir::Exprs extents, strides(shape.size());
    std::int64_t stride = 1;
    for (const std::int64_t extent : shape) extents.push_back(ir::index_constant(extent));
    for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
        strides[axis] = ir::index_constant(stride);
    return make_array(ir::read(storage), extents, with_strides ? strides : ir::Exprs{}, std::move(read_only));
}

/// A scalar of a table at a known position.
ExprPtr table_entry(const Value& reference) {
    const ExprPtr base = part_of(reference, array_base), table = base->op == Op::Add ? base->left() : base;
    if (table->op != Op::Variable || table->variable->bytes.empty() || !reference.member.empty())
        return nullptr;
    const ExprPtr index = base->op == Op::Add ? base->right() : part_of(reference, array_offset);
    const Type& type = reference.type;
    const bool usable = ir::is_constant(index) && ir::is_value(part_of(reference, array_valid), 1) &&
                        type.is_scalar() && type.scalar != Scalar::Float16 && !type.is_complex();
    if (!usable || index->integer < 0 || index->integer >= static_cast<ir::Integer>(table->variable->length))
        return nullptr;
    return ir::constant_from_bytes(
        type, table->variable->bytes.data() + static_cast<std::size_t>(index->integer) * ir::size_of(type));
}

Value field_of(Frame& frame, const Value& reference, std::size_t index) {
    const manifest::Element& record = *reference.type.record;
    const manifest::Field& field = record.fields[index];
    Value result = reference;
    result.type = ir::type_of(field.element);
    result.member += "." + ir::field_name(record, index);
    if (field.count == 0 && result.type.scalar != Scalar::Float16) return result;

    // These are reached through a pointer of their own, which has to be aligned.
    const Type& base = part_of(reference, array_base)->type;
    if (!ir::is_aligned(*base.record, result.member, ir::alignment_of(field.element))) {
        frame.fail(problem::unsupported, fmt::format("the misaligned field '{}'", field.name),
                   "Make the dtype with align=True.");
    }
    const ExprPtr address = ir::named(Op::Address, result.type.pointer(base.space), result.member,
                                      {part_of(reference, array_base), part_of(reference, array_offset)});
    const std::size_t rank = field.count == 0 ? 0 : 1;
    result = make_array(address, ir::Exprs(rank, ir::index_constant(static_cast<ir::Integer>(field.count))),
                        ir::Exprs(frame.tuned() ? rank : 0, ir::index_constant(1)), reference.text);
    result.parts[array_valid] = reference.parts[array_valid];
    return result;
}

void store_record(Frame& frame, const Value& reference, const Value& value, const std::string& name) {
    const std::size_t fields = reference.type.record->fields.size();
    if (value.is(Value::Kind::Tuple)) {
        if (value.parts.size() != fields) frame.fail(problem::bad_unpacking, value.parts.size(), fields);
        const Value target = frame.freeze(reference), items = frame.freeze(value);
        for (std::size_t index = 0; index < fields; ++index)
            store(frame, field_of(frame, target, index), items.parts[index], name);
        return;
    }
    convert_to_named(frame, value, reference.type);
    ir::Exprs args = write_access(frame, reference, name);
    args.push_back(ir::load(value.type, part_of(value, array_base), part_of(value, array_offset),
                            part_of(value, array_valid), value.member));
    frame.emit_effect(
        {.kind = ir::StatementKind::Store, .args = std::move(args), .member = reference.member});
}

}  // namespace

Value make_array(const ExprPtr& base, const ir::Exprs& extents, const ir::Exprs& strides,
                 std::string read_only) {
    Value array{.kind = Value::Kind::Array,
                .rank = static_cast<int>(extents.size()),
                .parts = {strong(base), strong(ir::index_constant(0)), strong(ir::truth(true))},
                .type = base->type.pointee(),
                .text = std::move(read_only)};
    for (const ExprPtr& extent : extents) array.parts.push_back(strong(extent));
    for (const ExprPtr& stride : strides) array.parts.push_back(strong(stride));
    return array;
}

Value make_table(Frame& frame, const std::string& name, const Type& element,
                 const std::vector<std::int64_t>& shape, const std::string& bytes) {
    ir::VariablePtr& table =
        frame.context.tables[fmt::format("{} {} {}", name, ir::describe(element), bytes)];
    if (!table) {
        // C has no empty arrays.
        const std::string data = bytes.empty() ? std::string(ir::size_of(element), '\0') : bytes;
        table = std::make_shared<ir::Variable>(ir::Variable{.name = name,
                                                            .type = element.pointer(ir::Space::Constant),
                                                            .fixed = true,
                                                            .length = data.size() / ir::size_of(element),
                                                            .bytes = data});
    }
    return contiguous_array(table, shape, frame.tuned(), "a captured constant");
}

Value allocate(Frame& frame, ir::Space space, const Value& shape, const Type& element) {
    const bool is_local = space == ir::Space::Local;
    if (is_local && frame.caller != nullptr)
        frame.fail(problem::misplaced_array, "OpenCL allows a local array only in the kernel itself");
    if (element.is_pointer()) frame.fail(problem::bad_type, "an array cannot hold pointers");
    const std::size_t limit = is_local ? base::limits::local_bytes : base::limits::private_bytes;
    std::vector<std::int64_t> extents;
    ir::Integer length = 1;
    for (const Value& part : shape.is(Value::Kind::Tuple) ? shape.parts : std::vector{shape}) {
        extents.push_back(as_constant_index(frame, part, "the shape of an array"));
        if (extents.back() < 1)
            frame.expected("a positive extent", part, "Give each axis at least one element.");
        length *= extents.back();
        if (const ir::Integer bytes = length * static_cast<ir::Integer>(ir::size_of(element));
            bytes > static_cast<ir::Integer>(limit)) {
            frame.fail(problem::too_much_memory, fmt::format("at least {}", bytes),
                       is_local ? "local" : "private", limit);
        }
    }
    if (extents.empty() || extents.size() > 4)
        frame.expected("one to four extents", shape, "Change the shape.");
    const auto storage =
        std::make_shared<ir::Variable>(ir::Variable{.name = frame.assigned_name("array"),
                                                    .type = element.pointer(space),
                                                    .fixed = true,
                                                    .length = static_cast<std::size_t>(length)});
    frame.owns_memory = true;
    frame.loops_around_array[storage.get()] = frame.loops.size();
    if (!is_local) {
        const ir::VariablePtr counter = ir::variable("k", ir::int64);
        const Type stored = element.scalar == Scalar::Float16 ? ir::float32
                            : element.is_complex()            ? part_type(element).with_lanes(2)
                                                              : element;
        frame.emit(ir::count(counter, ir::index_constant(0), ir::index_constant(length),
                             ir::index_constant(1),
                             {ir::store(ir::read(storage), ir::read(counter), ir::constant(stored, 0))}));
    }
    return contiguous_array(storage, extents, frame.tuned(), {});
}

std::pair<ExprPtr, ExprPtr> checked_index(Frame& frame, const Value& index, const ExprPtr& extent,
                                          bool may_wrap, const std::string& name, std::string_view axis) {
    ExprPtr given = as_index(frame, index, "an index");
    may_wrap = may_wrap && index.expr->type.is_signed();
    if (!frame.context.checked)
        return {may_wrap ? ir::binary(Op::Wrap, given, extent) : given, ir::truth(true)};
    given = frame.share(given, "index");
    const ExprPtr position = may_wrap ? frame.share(ir::binary(Op::Wrap, given, extent), "at") : given;
    const ExprPtr inside = frame.share(ir::binary(Op::InRange, position, extent), "inside");
    frame.check(inside,
                {manifest::FaultKind::Index,
                 {"index ", fmt::format(" is out of bounds for {}'{}' with size ", axis, name), ""},
                 fmt::format("the index of {}'{}'", axis, name),
                 index.expr->type == ir::uint64},
                {given, extent});
    return {position, inside};
}

Value index_array(Frame& frame, const Value& array, const std::vector<Value>& indices,
                  const std::string& name) {
    const auto used = static_cast<int>(indices.size());
    if (used > array.rank) {
        frame.fail(problem::bad_index, fmt::format("'{}' has {} {}, and {} indices were given", name,
                                                   array.rank, array.rank == 1 ? "axis" : "axes", used));
    }
    const bool strided = array.parts.size() > array_extents + array.rank;
    ExprPtr offset = ir::index_constant(0), valid = part_of(array, array_valid);
    ir::Exprs extents, strides;
    for (int axis = 0; axis < array.rank; ++axis) {
        const ExprPtr& extent = extent_of(array, axis).expr;
        const ExprPtr stride = strided ? part_of(array, array_extents + array.rank + axis) : nullptr;
        if (!strided) offset = ir::multiply(offset, extent);
        if (axis >= used) {
            extents.push_back(extent);
            if (strided) strides.push_back(stride);
            continue;
        }
        if (indices[axis].is_scalar() && indices[axis].expr->type.is_bool()) {
            frame.expected("an integer for an index", indices[axis],
                           "NumPy reads a bool index as a mask. Use int().");
        }
        const auto [position, inside] = checked_index(frame, indices[axis], extent, true, name,
                                                      array.rank > 1 ? fmt::format("axis {} of ", axis) : "");
        offset = ir::add(offset, strided ? ir::multiply(position, stride) : position);
        valid = ir::both(valid, inside);
    }
    const ExprPtr& base = part_of(array, array_base);
    Value view = make_array(frame.tuned() ? base : ir::add(base, offset), extents, strides, array.text);
    if (frame.tuned()) view.parts[array_offset] = strong(ir::add(part_of(array, array_offset), offset));
    view.parts[array_valid] = strong(valid);
    return view;
}

Value member_of(Frame& frame, const Value& reference, const std::string& name) {
    Value result = reference;
    if (const auto& record = reference.type.record) {
        std::vector<std::string> names;
        for (const manifest::Field& field : record->fields) {
            if (field.name == name) return field_of(frame, reference, names.size());
            names.push_back(field.name);
        }
        frame.fail(problem::unknown_attribute, describe(reference), name,
                   base::suggestion(name, names, "Use one of its fields."));
    }
    if (reference.type.is_complex()) {
        result.type = part_type(reference.type);
        result.member += name == "real" ? ".x" : ".y";
        return result;
    }
    const std::string lanes = swizzle_lanes(frame, reference.type, name);
    result.type.lanes = static_cast<int>(lanes.size());
    result.member += ir::swizzle_suffix(lanes, reference.type.lanes);
    return result;
}

Value fetch(Frame& frame, const Value& value) {
    if (!is_reference(value) || value.type.record) return value;
    if (value.type.is_complex()) {
        Value shared = value;
        if (frame.tuned()) shared = frame.share(value, "element");
        return compound(Value::Kind::Complex, {fetch(frame, member_of(frame, shared, "real")),
                                               fetch(frame, member_of(frame, shared, "imag"))});
    }
    if (const ExprPtr entry = table_entry(value)) return strong(entry);
    const Type type = value.type.scalar == Scalar::Float16 ? value.type.with(Scalar::Float32) : value.type;
    return strong(ir::load(type, part_of(value, array_base), part_of(value, array_offset),
                           part_of(value, array_valid), value.member));
}

ir::Exprs write_access(Frame& frame, const Value& reference, const std::string& name) {
    if (!reference.text.empty()) frame.fail(problem::read_only, name, reference.text);
    const ExprPtr &base = part_of(reference, array_base), &offset = part_of(reference, array_offset);
    if (base->op != Op::Add) return {base, offset, part_of(reference, array_valid)};
    return {base->left(), ir::add(base->right(), offset), part_of(reference, array_valid)};
}

void store(Frame& frame, const Value& reference, const Value& value, const std::string& name) {
    if (!is_reference(reference))
        frame.fail(problem::unsupported, fmt::format("assignment to a whole row of '{}'", name),
                   "Assign its elements, as in a[i, 0], a[i, 1] = x, y, or in a loop.");
    const Type& type = reference.type;
    if (type.record) return store_record(frame, reference, value, name);
    if (type.is_complex() && frame.tuned()) {
        const Value target = frame.freeze(reference, "element");
        const Value parts = frame.freeze(as_complex(frame, value, {part_type(type)}), "z");
        store(frame, member_of(frame, target, "real"), parts.parts[0], name);
        store(frame, member_of(frame, target, "imag"), parts.parts[1], name);
        return;
    }
    ir::Exprs args = write_access(frame, reference, name);
    // A double goes to float16 directly, because rounding twice can give another answer.
    const bool is_double = value.is_float() && !value.weak && value.expr->type.scalar == Scalar::Float64;
    const Type stored =
        type.scalar != Scalar::Float16 ? type : type.with(is_double ? Scalar::Float64 : Scalar::Float32);
    args.push_back(type.is_complex() ? ir::construct(part_type(type).with_lanes(2),
                                                     leaves_of(as_complex(frame, value, {part_type(type)})))
                                     : convert(frame, value, stored));
    frame.emit_effect(
        {.kind = ir::StatementKind::Store, .args = std::move(args), .member = reference.member});
}

}  // namespace clary::sema
