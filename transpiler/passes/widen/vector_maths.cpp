#include "transpiler/passes/widen/vector_maths.hpp"

#include <algorithm>

#include "transpiler/base/words.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool calls_one_of(const Expr& operation, std::string_view names) {
    const auto words = base::words(names);
    return operation.op == Op::Map && std::find(words.begin(), words.end(), operation.text) != words.end();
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
        Expr piece{.op = operation.op, .type = operation.type.with_lanes(size), .text = operation.text};
        for (const ExprPtr& operand : operation.args)
            piece.args.push_back(named(Op::Swizzle, operand->type.with_lanes(size), digits, {operand}));
        pieces.push_back(make(std::move(piece)));
    }
    return construct(operation.type, std::move(pieces));
}

}  // namespace

ExprPtr reliable_form(const ExprPtr& operation, Block& block) {
    const Type& type = operation->type;
    // With AVX-512, PoCL 3 gets some lanes of these wrong, and may never return.
    if (type.scalar == Scalar::Float64 && type.lanes > 4 &&
        (operation->op == Op::Modulo || operation->op == Op::FloorDivide ||
         calls_one_of(*operation, "fmod remainder pow powr pown rootn"))) {
        return in_pieces(*with_shared_operands(operation, block), 4);
    }
    // In PoCL 7, one huge angle spoils the small ones beside it.
    if (type.scalar == Scalar::Float32 && calls_one_of(*operation, "sin cos tan")) {
        const ExprPtr whole = with_shared_operands(operation, block);
        const ExprPtr is_modest =
            binary(Op::Less, named(Op::Map, type, "fabs", whole->args), real_constant(type, 1 << 23));
        return select(named(Op::Support, boolean, "all", {is_modest}), whole,
                      named(Op::Support, type, "by_lane_" + whole->text, whole->args));
    }
    return operation;
}

}  // namespace clary::passes
