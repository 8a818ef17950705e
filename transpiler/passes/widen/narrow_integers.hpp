// Python's integers have 64 bits here, which costs a vector half its lanes, and a GPU several instructions.
#pragma once

#include "transpiler/ir/ir.hpp"
#include "transpiler/passes/ranges/precondition.hpp"

namespace clary::passes {

enum class Narrowing : std::uint8_t {
    Data,          ///< For a GPU: what is computed from data, to 32 bits.
    Vectors,       ///< For a CPU: every vector, and the indices of gathers and scatters.
    ShortVectors,  ///< The same, and to 16 bits where that is enough.
};

/// Computes integers in fewer bits where that gives the same values, and requires of the launch what this
/// needs.
void narrow_integers(ir::Block& body, Narrowing what, const ir::Kernel& kernel, ir::Formula& formula,
                     Precondition& precondition);

}  // namespace clary::passes
