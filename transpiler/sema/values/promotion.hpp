// The rules that give two numbers one type, and convert between types.
#pragma once

#include <cstdint>
#include <span>

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

struct Typed {
    Type type;
    bool weak = false;
};

/// In arithmetic, bools and integers of 8 and 16 bits widen to int32 first.
enum class Widen : bool { No, Yes };

/// The type that holds both numbers, if there is one.
std::optional<Typed> find_common_type(const Context& context, const Value& a, const Value& b, Widen widen);
/// A weak double in place of a float type, if the operands come from Python scalar arguments alone.
Typed with_python_precision(const Typed& typed, std::span<const Value> operands);
/// The type that holds all the operands of `operation`, or an error.
Typed common_type(Frame& frame, std::string_view operation, std::span<const Value> operands, Widen widen);
/// The same, where integers give the real type.
Typed common_float_type(Frame& frame, std::string_view operation, std::span<const Value> operands);
[[noreturn]] void refuse_operands(Frame& frame, std::string_view operation, std::span<const Value> operands);

/// A number of the given type that nothing is known about.
Value unknown(const Typed& typed, bool from_arguments = false);
/// A weak integer constant as if it were known only at launch, so that it widens what it meets to 64 bits.
Value as_accumulator(const Value& value);

/// Converts a number as `astype` does.
ExprPtr convert(Frame& frame, const Value& value, const Type& type);
Value convert(Frame& frame, const Value& value, const Typed& typed);
/// A number in the type that it has if nothing else types it.
ExprPtr concrete(Frame& frame, const Value& value);
/// Converts to any type that a program can name: also float16, complex numbers, records and pointers.
Value convert_to_named(Frame& frame, const Value& value, const Type& type);

/// The value's truth, as in `if`.
ExprPtr truth_of(Frame& frame, const Value& value);
/// An integer scalar, as an int64. A uint64 that is too large is a fault.
ExprPtr as_int64(Frame& frame, const Value& value, std::string_view what);
/// The same where a bounds check follows, so that such a uint64 may turn negative.
ExprPtr as_index(Frame& frame, const Value& value, std::string_view what);
std::int64_t as_constant_index(Frame& frame, const Value& value, std::string_view what);

/// The float type of each part of a complex type.
inline Type part_type(const Type& complex) {
    return complex.scalar == Scalar::Complex64 ? ir::float32 : ir::float64;
}

}  // namespace clary::sema
