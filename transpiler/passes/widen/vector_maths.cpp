#include "transpiler/passes/widen/vector_maths.hpp"

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/builtins.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool has_trait(const Expr& operation, unsigned trait) {
    return operation.op == Op::Map && operation.builtin->has(trait);
}

ExprPtr with_shared_operands(const ExprPtr& operation, Block& block) {
    Exprs operands = operation->args;
    for (ExprPtr& operand : operands) operand = let(block, "operand", operand);
    return with_args(operation, std::move(operands));
}

/// The operation on `size` lanes at a time.
ExprPtr in_pieces(const Expr& operation, int size) {
    Exprs pieces;
    for (int first = 0; first < operation.type.lanes; first += size) {
        const std::string digits = std::string("0123456789abcdef").substr(first, size);
        Exprs parts;
        for (const ExprPtr& operand : operation.args)
            parts.push_back(named(Op::Swizzle, operand->type.with_lanes(size), digits, {operand}));
        pieces.push_back(with_type(operation, operation.type.with_lanes(size), std::move(parts)));
    }
    return construct(operation.type, std::move(pieces));
}

}  // namespace

ExprPtr reliable_form(const ExprPtr& operation, Block& block) {
    const Type& type = operation->type;
    // With AVX-512, PoCL 3 gets some lanes of these wrong, and may never return.
    if (type.scalar == Scalar::Float64 && type.lanes > 4 &&
        (operation->op == Op::Modulo || operation->op == Op::FloorDivide ||
         has_trait(*operation, trait::wrong_on_wide_doubles))) {
        return in_pieces(*with_shared_operands(operation, block), 4);
    }
    // In PoCL 7, one huge angle spoils the small ones beside it.
    if (type.scalar == Scalar::Float32 && has_trait(*operation, trait::wrong_beside_huge_angle)) {
        const ExprPtr whole = with_shared_operands(operation, block);
        const ExprPtr is_modest =
            binary(Op::Less, named(Op::Map, type, "fabs", whole->args), real_constant(type, 1 << 23));
        return select(named(Op::Support, boolean, "all", {is_modest}), whole,
                      named(Op::Support, type, "by_lane_" + whole->text, whole->args));
    }
    return operation;
}

}  // namespace clary::passes
