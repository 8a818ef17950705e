// The table of numeric built-ins. One that manifest/functions.cpp also has is computed for constants.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace clary::ir {

/// How a built-in's operands and result are typed.
enum class Rule : std::uint8_t {
    Float,       ///< The operands and the result have their common float type.
    Single,      ///< The same, in float32.
    FloatInt,    ///< A float and an int32 give the float's type.
    FloatTest,   ///< Floats give bool; as in OpenCL, vectors give -1 or 0 in integers of their width.
    Exponent,    ///< A float gives int32.
    Integer,     ///< The operands and the result have their common integer type, which is not widened.
    Integer32,   ///< The same, at 32 bits.
    Difference,  ///< Integers give the unsigned type of their width.
    Same,        ///< The operands and the result have their common type.
    Measure,     ///< Float vectors of up to four lanes give a scalar.
    Direction,   ///< Float vectors of up to four lanes give another.
};

/// What the passes need to know of a built-in.
namespace trait {
inline constexpr unsigned cheap = 1;  ///< It compiles to an instruction or two.
/// The tuned form has a support function in its place: the drivers' are slow, or overflow as signed integers.
inline constexpr unsigned replaced = 2;
inline constexpr unsigned wrong_on_wide_doubles = 4;    ///< In PoCL 3 with AVX-512, where it may also hang.
inline constexpr unsigned wrong_beside_huge_angle = 8;  ///< In a vector, on PoCL 7.
/// In PoCL, the scalar function makes poison of an operand that is known as it compiles: a nan, or for a
/// rounding also a huge number. That drops a store, or ends in a crash or an endless loop.
inline constexpr unsigned poisoned_by_nan = 16;
inline constexpr unsigned poisoned_by_huge = 32;
}  // namespace trait

struct Partial;
struct Term;

struct Builtin {
    std::string_view c_name;  ///< With a leading `$`, one of Clary's support functions.
    int arity = 1;
    Rule rule = Rule::Float;
    Term (&derivative)(
        const Partial&);  ///< See ir/slopes.hpp. It is a reference, so no row can leave it out.
    /// Its names in Python, between spaces: "c:" is clary.cl, "m:" math and "n:" NumPy. A bare letter stands
    /// for the C name in that module. With none, a handler in sema/builtins types it.
    std::string_view names = "c";
    unsigned traits = 0;

    bool has(unsigned trait) const { return (traits & trait) != 0; }
};

std::span<const Builtin> builtins();
/// Null if there is none.
const Builtin* find_builtin(std::string_view c_name);

}  // namespace clary::ir
