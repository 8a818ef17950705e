// The types of the IR.
#pragma once

#include <memory>
#include <string>

#include "manifest/element.hpp"
#include "transpiler/base/integer.hpp"

namespace clary::ir {

using base::Integer;
using manifest::Scalar;
using manifest::Space;

/// A number, a vector, a record or a pointer. Float16 and complex numbers occur only in memory and in a
/// kernel's parameters. A vector of bool is a mask.
struct Type {
    Scalar scalar = Scalar::Int64;
    int lanes = 1;
    int pointers = 0;
    Space space =
        Space::Private;  ///< Of what the innermost pointer points to. Pointers live in private memory.
    std::shared_ptr<const manifest::Element> record;

    bool operator==(const Type& other) const;

    bool is_pointer() const { return pointers > 0; }
    bool is_number() const { return pointers == 0 && !record; }
    bool is_scalar() const { return is_number() && lanes == 1; }
    bool is_vector() const { return is_number() && lanes > 1; }
    bool is_bool() const { return is_number() && scalar == Scalar::Bool; }
    bool is_signed() const { return within(Scalar::Int8, Scalar::Int64); }
    bool is_unsigned() const { return within(Scalar::UInt8, Scalar::UInt64); }
    bool is_integer() const { return within(Scalar::Int8, Scalar::UInt64); }
    bool is_float() const { return within(Scalar::Float16, Scalar::Float64); }
    bool is_complex() const { return within(Scalar::Complex64, Scalar::Complex128); }
    int bits() const { return 8 * static_cast<int>(manifest::size_of(scalar)); }

    Type with(Scalar other) const { return {.scalar = other, .lanes = lanes}; }
    Type with_lanes(int count) const { return {.scalar = scalar, .lanes = count}; }
    Type pointee() const;
    Type pointer(Space where) const;
    /// Where the thing that this pointer points to lives.
    Space pointee_space() const { return pointers > 1 ? Space::Private : space; }

private:
    bool within(Scalar first, Scalar last) const { return is_number() && first <= scalar && scalar <= last; }
};

inline const Type boolean{.scalar = Scalar::Bool};
inline const Type int32{.scalar = Scalar::Int32};
inline const Type int64{.scalar = Scalar::Int64};
inline const Type uint64{.scalar = Scalar::UInt64};
inline const Type float32{.scalar = Scalar::Float32};
inline const Type float64{.scalar = Scalar::Float64};

Scalar integer_scalar(int bits, bool is_signed);
Integer lowest(const Type& type);
Integer highest(const Type& type);
inline bool holds(const Type& type, Integer value) {
    return lowest(type) <= value && value <= highest(type);
}
/// The value that an integer type keeps of `value`.
Integer wrapped(const Type& type, Integer value);

Type type_of(const manifest::Element& element);
/// The element behind all of the type's pointers.
manifest::Element element_of(const Type& type);
std::size_t size_of(const Type& type);
std::string describe(const Type& type);

}  // namespace clary::ir
