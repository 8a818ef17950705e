// Every kind of CompileError. A test fails for any kind here that no test provokes.
#pragma once

#include <string_view>

namespace clary::base {

/// The cause and the way out are format strings over the same arguments.
struct Problem {
    std::string_view kind;
    std::string_view cause;
    std::string_view way_out;
};

// clang-format off
namespace problem {

// Syntax and limits.
inline constexpr Problem unsupported{"unsupported", "{0} cannot be used in a kernel", "{1}"};
inline constexpr Problem too_deep{"too-deep", "the code is nested more than {0} levels deep", "Split it up, with variables for long expressions and a table for long chains of elif."};
inline constexpr Problem too_large{"too-large", "the kernel is too large: with its helpers and tuple loops written out, it has more than {0} operations", "Split it into several kernels, or use range loops in place of repeated code."};
inline constexpr Problem too_much_memory{"too-much-memory", "the kernel needs {0} bytes of {1} memory, and the limit is {2}", "Use smaller arrays, or pass one as an argument."};
inline constexpr Problem no_device_support{"no-device-support", "this device has no {0}", "{1}"};

// Names.
inline constexpr Problem unknown_name{"unknown-name", "the name '{0}' is not defined", "{1}"};
inline constexpr Problem unknown_attribute{"unknown-attribute", "{0} has no attribute '{1}' that a kernel can use", "{2}"};
inline constexpr Problem unassigned{"unassigned", "'{0}' is read before any assignment to it", "Assign it first. A name that a function assigns anywhere is local to all of it."};
inline constexpr Problem unusable_object{"unusable-object", "'{0}' is {1}, which a kernel cannot use", "{2}"};
inline constexpr Problem unreadable_function{"unreadable-function", "the source of '{0}' cannot be read", "{1}"};
inline constexpr Problem table_too_large{"table-too-large", "the captured array '{0}' is larger than {1} bytes", "Pass it to the kernel as an argument."};

// Types.
inline constexpr Problem bad_type{"bad-type", "{0}", "Types are written as float32, float4 or Array2D[float32], or in a type string as 'global:const:ptr_float'."};
inline constexpr Problem untyped_parameter{"untyped-parameter", "the type of the parameter '{0}' is not known", "Annotate it, as in {0}: Array1D[float32], or give a type string to define."};
inline constexpr Problem wrong_type{"wrong-type", "expected {0}, not {1}", "{2}"};
inline constexpr Problem bad_operands{"bad-operands", "'{0}' does not apply to {1}", "Convert the operands first, as in int(x) or float32(x)."};
inline constexpr Problem mixed_signs{"mixed-signs", "no integer type holds both {0} and {1}", "Cast one side, as in uint64(i) or int64(u)."};
inline constexpr Problem constant_range{"constant-range", "the constant {0} does not fit in {1}", "Use a wider type or a float, or mask the constant."};
inline constexpr Problem no_common_type{"no-common-type", "{0} is {1} on one path and {2} on another", "Give it values of one kind on every path. In place of None, use a value such as -1 or math.inf."};
inline constexpr Problem redeclared{"redeclared", "'{0}' is declared as {1}, and here as {2}", "Use another name."};
inline constexpr Problem not_constant{"not-constant", "{0} must be known when the kernel is compiled", "Use a literal or a global constant."};

// Memory.
inline constexpr Problem bad_index{"bad-index", "{0}", "Give at most one index or slice for each axis, within its length."};
inline constexpr Problem read_only{"read-only", "'{0}' cannot be written: it is {1}", "Write to a copy, or to an array that is an argument of the kernel."};
inline constexpr Problem bad_target{"bad-target", "{0} cannot be assigned to", "Assign to a name, an element, a field or a component of a vector."};
inline constexpr Problem bad_unpacking{"bad-unpacking", "cannot unpack {0} values into {1} targets", "Give as many targets as there are values."};
inline constexpr Problem misplaced_array{"misplaced-array", "{0}", "Make the array in the kernel, outside any loop, and pass it to where it is needed."};
inline constexpr Problem uncertain_alias{"uncertain-alias", "{0}", "Where the paths part, take a copy: a.copy(), list(items) or dataclasses.replace(item)."};
inline constexpr Problem bad_shape{"bad-shape", "{0}", "Check the number of axes of each array."};

// Calls and control flow.
inline constexpr Problem bad_call{"bad-call", "{0}() {1}", "Match the call to the function's parameters."};
inline constexpr Problem recursion{"recursion", "'{0}' calls itself, and OpenCL has no recursion", "Use a loop, with a private_array as its stack if it needs one."};
inline constexpr Problem kernel_returns{"kernel-returns", "a kernel cannot return a value", "Store the result in an array argument."};
inline constexpr Problem divergent_barrier{"divergent-barrier", "only some work-items of a group may reach this barrier, because of line {0}", "Let every work-item reach it: put the work under the condition, and the barrier outside."};
inline constexpr Problem bad_format{"bad-format", "{0}", "Use a constant format that matches the values, such as f'{{x:8.3f}}' or printf('%d', i)."};

// Derivatives.
inline constexpr Problem not_differentiable{"not-differentiable", "the gradient cannot pass through {0}", "{1}"};

}  // namespace problem
// clang-format on

}  // namespace clary::base
