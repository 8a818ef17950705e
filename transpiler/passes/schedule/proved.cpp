#include "transpiler/passes/schedule/proved.hpp"

#include "transpiler/passes/ranges/interior.hpp"
#include "transpiler/passes/ranges/prove.hpp"
#include "transpiler/passes/schedule/sharing.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/join_stores.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/simplify/private_arrays.hpp"
#include "transpiler/passes/simplify/promote_updates.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"

namespace clary::passes {
namespace {

void promote(Proved& proved, const Inspector& hot, const Inspector& edge) {
    for (const auto& [body, inspector] : {std::pair(&proved.hot, &hot), std::pair(&proved.edge, &edge)}) {
        const ir::VariableSet arrays = promote_updates(*body);
        if (arrays.empty()) continue;
        proved.precondition.require_one(proved.formula, overlap_no_other(arrays, proved.formula));
        inspector->inspect("promote-updates", *body);
        inspector->run("remove-dead-code", remove_dead_code, *body);
    }
}

}  // namespace

Proved prove(const ir::Kernel& kernel, const manifest::Target& target, bool split_edges,
             const Inspector& inspector, Strides strides) {
    const Inspector hot = inspector.within("hot"), edge = inspector.within("edge");
    Proved proved(kernel);
    inspector.run("assume-likely-sharing", assume_likely_sharing, proved.edge, proved.formula,
                  proved.precondition, target);
    inspector.run("hide-opaque-arguments", hide_opaque_arguments, proved.edge);
    if (strides == Strides::Assumed)
        inspector.run("assume-layouts", assume_layouts, proved.edge, kernel, kernel.assumptions,
                      proved.formula, proved.precondition);
    const Box whole = proved.box;
    if (split_edges) {
        proved.hot = proved.edge;
        hot.run("normalise-windows", normalise_windows, proved.hot);
        proved.box = specialise_for_interior(proved.hot, proved.formula, proved.precondition);
        hot.inspect("specialise-for-interior", proved.hot);
        // A window that is cut off at the borders shows as one only now.
        hot.run("normalise-windows", normalise_windows, proved.hot);
        proved.has_edges = proved.box.low != whole.low || proved.box.high != whole.high;
    }
    if (split_edges && !proved.has_edges) {
        proved.edge = proved.hot;
    } else {
        Prover prover(proved.formula, proved.precondition,
                      split_edges ? Prover::Region::Edges : Prover::Region::Whole);
        edge.run("prove-ranges", simplify_ranges, proved.edge, proved.formula, whole, &prover);
    }
    if (!split_edges) proved.hot = proved.edge;
    edge.run("replace-private-arrays", replace_private_arrays, proved.edge);
    edge.run("remove-dead-code", remove_dead_code, proved.edge);
    hot.run("structure-jumps", structure_jumps, proved.hot);
    // The proofs have made constants of more extents and indices.
    hot.run("replace-private-arrays", replace_private_arrays, proved.hot);
    if (split_edges) promote(proved, hot, edge);
    // It serves only tiles, which a kernel that is not split never gets.
    if (split_edges) hot.run("join-stores", join_stores, proved.hot);
    clean(proved.hot, hot);
    return proved;
}

void clean(ir::Block& body, const Inspector& inspector) {
    inspector.run("remove-dead-code", remove_dead_code, body);
    inspector.run("split-variables", split_variables, body);
}

}  // namespace clary::passes
