// The passes that every kernel goes through, in order. Those that depend on the device are in schedule/.
#pragma once

#include "transpiler/ir/ir.hpp"
#include "transpiler/passes/inspector.hpp"
#include "transpiler/passes/reverse.hpp"

namespace clary::passes {

/// Tidies a function of the plain form, and keeps its structure.
void tidy(ir::Kernel& kernel, const Inspector& inspector);
void tidy(ir::Function& helper, const Inspector& inspector);

/// Where the arithmetic on Python's scalars is done, which has double precision.
enum class Doubles : std::uint8_t {
    OnDevice,      ///< The kernel computes in double precision anyway.
    MostlyOnHost,  ///< The device does only what differs between work-items, or between the passes of a loop.
    OnlyOnHost,    ///< The device does that part in single precision.
};

/// Makes a kernel of the tuned form one function, simplifies it for every launch and validates it.
void flatten(ir::Kernel& kernel, Doubles doubles, const Inspector& inspector);

/// The same, as far as derivatives are taken from it.
void flatten_for_derivatives(ir::Kernel& kernel, Doubles doubles, const Inspector& inspector);
/// The kernels that make up the derivative of such a one, in the order that they run. Each is as from
/// `flatten`.
DerivativeKernels differentiate(ir::Kernel kernel, const transpiler::Derivative& wanted,
                                const Inspector& inspector);

}  // namespace clary::passes
