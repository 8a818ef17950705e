#include "transpiler/sema/values/memory.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "transpiler/base/limits.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/vectors.hpp"

namespace clary::sema {
namespace {

/// A scalar of a table at a known position.
ExprPtr table_entry(const Value& reference) {
    const ArrayParts parts = array_parts(reference);
    const ExprPtr &base = parts.base, table = base->op == Op::Add ? base->left() : base;
    if (table->op != Op::Variable || table->variable->bytes.empty() || !reference.member.empty())
        return nullptr;
    const ExprPtr index = base->op == Op::Add ? base->right() : parts.offset;
    const Type& type = reference.type;
    const bool usable = ir::is_constant(index) && ir::is_value(parts.valid, 1) && type.is_scalar() &&
                        type.scalar != Scalar::Float16 && !type.is_complex();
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
    if (reference.rank > 0) {
        frame.fail(problem::unsupported, fmt::format("the field '{}' of a whole array", field.name),
                   "Pick the element first, as in a[i]['x'].");
    }
    const ArrayParts whole = array_parts(reference);
    const Type& base = whole.base->type;
    if (!ir::is_aligned(*base.record, result.member, ir::alignment_of(field.element))) {
        frame.fail(problem::unsupported, fmt::format("the misaligned field '{}'", field.name),
                   "Make the dtype with align=True.");
    }
    const ExprPtr address =
        ir::named(Op::Address, result.type.pointer(base.space), result.member, {whole.base, whole.offset});
    const std::size_t rank = field.count == 0 ? 0 : 1;
    return make_array(
        {.base = address,
         .valid = whole.valid,
         .shape = Shape(rank, strong(ir::index_constant(static_cast<ir::Integer>(field.count)))),
         .strides = ir::Exprs(frame.tuned() ? rank : 0, ir::index_constant(1))},
        reference.read_only);
}

ExprPtr load_of(const Value& reference, const Type& type) {
    const ArrayParts parts = array_parts(reference);
    return ir::load(type, parts.base, parts.offset, parts.valid, reference.member);
}

/// A store to the function's own memory is no effect for its caller.
void emit_store(Frame& frame, ir::Exprs args, const std::string& member) {
    const bool is_seen = frame.has_effects || args[0]->type.space != ir::Space::Private ||
                         !std::ranges::all_of(roots_of(frame, args[0]), is_owned);
    frame.emit_effect({.kind = ir::StatementKind::Store, .args = std::move(args), .member = member});
    frame.has_effects = is_seen;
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
    args.push_back(load_of(value, value.type));
    emit_store(frame, std::move(args), reference.member);
}

}  // namespace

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
    ArrayParts parts{.base = ir::read(table)};
    for (const std::int64_t extent : shape) parts.shape.push_back(strong(ir::index_constant(extent)));
    if (frame.tuned()) parts.strides = strides_of(parts);
    return make_array(parts, "a captured constant");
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

std::pair<ExprPtr, ExprPtr> checked_axis(Frame& frame, const Value& array, int axis, const Value& index,
                                         const std::string& name) {
    if (index.is_scalar() && index.expr->type.is_bool())
        frame.expected("an integer for an index", index, "NumPy reads a bool index as a mask. Use int().");
    return checked_index(frame, index, extent_of(array, axis).expr, true, name,
                         array.rank > 1 ? fmt::format("axis {} of ", axis) : "");
}

Value index_array(Frame& frame, const Value& array, const std::vector<Value>& indices,
                  const std::string& name) {
    const auto used = static_cast<int>(indices.size());
    if (used > array.rank) {
        frame.fail(problem::bad_index, fmt::format("'{}' has {} {}, and {} indices were given", name,
                                                   array.rank, array.rank == 1 ? "axis" : "axes", used));
    }
    const ArrayParts parts = array_parts(array);
    const bool strided = !parts.strides.empty();
    ExprPtr offset = ir::index_constant(0), valid = parts.valid;
    for (int axis = 0; axis < array.rank; ++axis) {
        const ExprPtr& extent = parts.shape[axis].expr;
        if (!strided) offset = ir::multiply(offset, extent);
        if (axis >= used) continue;
        const auto [position, inside] = checked_axis(frame, array, axis, indices[axis], name);
        offset = ir::add(offset, strided ? ir::multiply(position, parts.strides[axis]) : position);
        valid = ir::both(valid, inside);
    }
    ArrayParts view =
        array_parts(moved_view(frame, array, offset, {parts.shape.begin() + used, parts.shape.end()},
                               {parts.strides.begin() + (strided ? used : 0), parts.strides.end()}));
    view.valid = valid;
    Value result = with_parts(array, view);
    result.is_zero_d = false;
    if (result.rank == 0) result.is_sliced = result.has_gaps = false;
    return result;
}

Value moved_view(Frame& frame, const Value& array, const ExprPtr& distance, Shape shape, ir::Exprs strides) {
    ArrayParts parts = array_parts(array);
    ExprPtr& start = frame.tuned() ? parts.offset : parts.base;
    start = ir::add(start, distance);
    parts.shape = std::move(shape);
    parts.strides = std::move(strides);
    return with_parts(array, parts);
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
    return strong(load_of(value, type));
}

ir::Exprs write_access(Frame& frame, const Value& reference, const std::string& name) {
    if (!reference.read_only.empty()) frame.fail(problem::read_only, name, reference.read_only);
    const ArrayParts parts = array_parts(reference);
    if (!name.empty()) {
        for (const Handle& root : roots_of(frame, parts.base)) before_change(frame, root, name);
    }
    if (parts.base->op != Op::Add) return {parts.base, parts.offset, parts.valid};
    return {parts.base->left(), ir::add(parts.base->right(), parts.offset), parts.valid};
}

void store(Frame& frame, const Value& reference, const Value& value, const std::string& name) {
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
    emit_store(frame, std::move(args), reference.member);
}

void store_unseen(Frame& frame, const Value& reference, const Value& value) {
    const int effects = frame.effects;
    store(frame, reference, value, {});
    frame.effects = effects;
}

}  // namespace clary::sema
