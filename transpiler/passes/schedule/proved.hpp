// A kernel with all the checks gone that a likely launch allows. Every variant but the general one starts
// from it.
#pragma once

#include "transpiler/passes/inspector.hpp"
#include "transpiler/passes/ranges/precondition.hpp"

namespace clary::passes {

struct Proved {
    explicit Proved(const ir::Kernel& kernel) : formula(kernel.formula), edge(kernel.function.body) {}

    ir::Formula formula;
    Precondition precondition;
    Box box = whole_grid(formula);
    ir::Block hot;           ///< For the points of the box.
    ir::Block edge;          ///< For any point.
    bool has_edges = false;  ///< Whether the box leaves any points out.
};

/// Whether the proofs may use the arrays' layouts.
enum class Strides : bool { Assumed, Any };

/// Without `split_edges`, the box is the whole grid.
Proved prove(const ir::Kernel& kernel, const manifest::Target& target, bool split_edges,
             const Inspector& inspector, Strides strides = Strides::Assumed);

/// Clears up after a pass that copies or moves code, so that analyses of it are precise.
void clean(ir::Block& body, const Inspector& inspector);

}  // namespace clary::passes
