// Built-in functions. Those that one rule can type are rows of ir/builtins; the others have a handler.
#pragma once

#include <span>

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

struct Intrinsic {
    /// Between spaces. The prefix gives the module: "b:" builtins, "c:" clary.cl, "m:" math, "n:" NumPy,
    /// "z:" cmath, "o:" operator, ".:" a method. Any other module is spelt out.
    std::string_view names;
    std::size_t least = 1;  ///< Arguments.
    std::size_t most = 1;
    Value (*handler)(Frame&, const Call&) = nullptr;
    std::string_view parameters = {};  ///< Their names, where keywords may give them.
};
inline constexpr std::size_t any_number = 1 << 20;
/// In place of the parameters' names: the handler reads the keywords.
inline constexpr std::string_view own_keywords = "*";

std::span<const Intrinsic> python_intrinsics();
std::span<const Intrinsic> maths_intrinsics();
std::span<const Intrinsic> opencl_intrinsics();
std::span<const Intrinsic> atomic_intrinsics();
std::span<const Intrinsic> object_intrinsics();
std::span<const Intrinsic> text_intrinsics();
std::span<const Intrinsic> group_intrinsics();
std::span<const Intrinsic> gradient_intrinsics();
std::span<const Intrinsic> texture_intrinsics();
/// These take whole arrays. NumPy's other functions are applied to each element.
std::span<const Intrinsic> array_intrinsics();
std::span<const Intrinsic> creation_intrinsics();

/// Calls a Builtin, or converts to a Type.
Value call_intrinsic(Frame& frame, const Value& callee, Call call);
/// The names that a module offers to kernels: "builtins", "cl", "math" and so on.
std::vector<std::string> intrinsic_names(std::string_view module);
/// The function, type or constant of clary.cl that has this name.
std::optional<Value> opencl_value(const std::string& name);

}  // namespace clary::sema
