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

struct Builtin {
    std::string_view c_name;  ///< With a leading `$`, one of Clary's support functions.
    int arity = 1;
    Rule rule = Rule::Float;
    /// Its names in Python, between spaces: "c:" is clary.cl, "m:" math and "n:" NumPy. A bare letter stands
    /// for the C name in that module.
    std::string_view names = "c";
};

std::span<const Builtin> builtins();

}  // namespace clary::ir
