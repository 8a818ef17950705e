#include "transpiler/ir/type.hpp"

#include <bit>

namespace clary::ir {

bool Type::operator==(const Type& other) const {
    return scalar == other.scalar && lanes == other.lanes && pointers == other.pointers &&
           space == other.space &&
           (record == other.record || (record && other.record && *record == *other.record));
}

Type Type::pointee() const {
    Type result = *this;
    if (--result.pointers == 0) result.space = Space::Private;
    return result;
}

Type Type::pointer(Space where) const {
    Type result = *this;
    if (result.pointers++ == 0) result.space = where;
    return result;
}

Scalar integer_scalar(int bits, bool is_signed) {
    const int rank = std::countr_zero(static_cast<unsigned>(bits / 8));
    return static_cast<Scalar>(static_cast<int>(is_signed ? Scalar::Int8 : Scalar::UInt8) + rank);
}

Integer lowest(const Type& type) {
    return type.is_signed() ? -(Integer{1} << (type.bits() - 1)) : 0;
}

Integer highest(const Type& type) {
    return type.is_bool() ? 1 : (Integer{1} << (type.bits() - (type.is_signed() ? 1 : 0))) - 1;
}

Integer wrapped(const Type& type, Integer value) {
    if (type.is_bool()) return value != 0 ? 1 : 0;
    const Integer modulus = Integer{1} << type.bits();
    const Integer low_bits = value & (modulus - 1);
    return low_bits > highest(type) ? low_bits - modulus : low_bits;
}

Type type_of(const manifest::Element& element) {
    if (element.fields.empty()) return {.scalar = element.scalar, .lanes = element.lanes};
    return {.scalar = Scalar::UInt8, .record = std::make_shared<const manifest::Element>(element)};
}

manifest::Element element_of(const Type& type) {
    return type.record ? *type.record : manifest::Element{.scalar = type.scalar, .lanes = type.lanes};
}

std::size_t size_of(const Type& type) {
    return type.is_pointer() ? sizeof(std::uint64_t) : manifest::size_of(element_of(type));
}

std::string describe(const Type& type) {
    if (!type.is_pointer()) {
        if (type.is_bool() && type.lanes > 1) return "a vector of " + std::to_string(type.lanes) + " bools";
        return manifest::describe(element_of(type));
    }
    constexpr const char* spaces[] = {"private", "global", "constant", "local"};
    return std::string("a ") + spaces[static_cast<int>(type.pointee_space())] + " pointer to " +
           describe(type.pointee());
}

}  // namespace clary::ir
