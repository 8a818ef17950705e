#include "transpiler/sema/state/parts.hpp"

#include <fmt/format.h>

namespace clary::sema {
namespace {

constexpr std::size_t array_base = 0, array_offset = 1, array_valid = 2, array_extents = 3;
constexpr std::size_t pointer_offset = 0, pointer_length = 1, pointer_bases = 2;

std::size_t first_extent(const Value& array) {
    return array.is(Value::Kind::Array) ? array_extents : 0;
}

ir::Exprs exprs_from(const Value& value, std::size_t first) {
    ir::Exprs exprs;
    for (std::size_t index = first; index < value.parts.size(); ++index)
        exprs.push_back(value.parts[index].expr);
    return exprs;
}

}  // namespace

ArrayParts array_parts(const Value& array) {
    return {array.parts[array_base].expr, array.parts[array_offset].expr, array.parts[array_valid].expr,
            shape_of(array), exprs_from(array, array_extents + array.rank)};
}

Value with_parts(Value like, const ArrayParts& parts) {
    like.rank = static_cast<int>(parts.shape.size());
    like.parts = {strong(parts.base), strong(parts.offset), strong(parts.valid)};
    like.parts.insert(like.parts.end(), parts.shape.begin(), parts.shape.end());
    for (const ExprPtr& stride : parts.strides) like.parts.push_back(strong(stride));
    return like;
}

Value make_array(const ArrayParts& parts, std::string read_only) {
    return with_parts(
        {.kind = Value::Kind::Array, .type = parts.base->type.pointee(), .read_only = std::move(read_only)},
        parts);
}

Shape shape_of(const Value& array) {
    const auto first =
        array.parts.begin() + static_cast<std::ptrdiff_t>(array.rank > 0 ? first_extent(array) : 0);
    return {first, first + array.rank};
}

const Value& extent_of(const Value& array, int axis) {
    return array.parts[first_extent(array) + axis];
}

ir::Exprs strides_of(const ArrayParts& parts) {
    if (!parts.strides.empty()) return parts.strides;
    ir::Exprs strides(parts.shape.size());
    ExprPtr stride = ir::index_constant(1);
    for (std::size_t axis = strides.size(); axis-- > 0; stride = ir::multiply(parts.shape[axis].expr, stride))
        strides[axis] = stride;
    return strides;
}

PointerParts pointer_parts(const Value& pointer) {
    return {pointer.parts[pointer_offset].expr, pointer.parts[pointer_length].expr,
            exprs_from(pointer, pointer_bases)};
}

Value with_parts(Value like, const PointerParts& parts) {
    like.parts = {strong(parts.offset), strong(parts.length)};
    for (const ExprPtr& base : parts.bases) like.parts.push_back(strong(base));
    return like;
}

std::string part_suffix(const Value& value, std::size_t index) {
    if (value.of_class != nullptr) return "_" + value.of_class->fields[index];
    const int axis = static_cast<int>(index) - static_cast<int>(first_extent(value));
    switch (value.kind) {
        case Value::Kind::Complex: return index == 0 ? "_real" : "_imag";
        case Value::Kind::Array:
            if (axis < 0) return index == array_base ? "" : index == array_offset ? "_offset" : "_valid";
            return axis < value.rank ? fmt::format("_shape{}", axis)
                                     : fmt::format("_stride{}", axis - value.rank);
        case Value::Kind::Computed:
            return axis < value.rank ? fmt::format("_shape{}", axis) : fmt::format("_{}", axis - value.rank);
        case Value::Kind::Pointer:
            if (index < pointer_bases) return index == pointer_offset ? "_offset" : "_length";
            return index == pointer_bases ? "" : fmt::format("_{}", index);
        case Value::Kind::Function: return "_" + value.names[index];
        default: return fmt::format("_{}", index);
    }
}

}  // namespace clary::sema
