#include "transpiler/passes/derivatives/partials.hpp"

#include "transpiler/ir/builtins.hpp"
#include "transpiler/ir/fold.hpp"
#include "transpiler/ir/slopes.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {
namespace partials {

using namespace ir;

ExprPtr joined(const Type& type, Exprs lanes) {
    return lanes.size() == 1 ? lanes[0] : construct(type, std::move(lanes));
}

Term cast_partial(const Partial& at) {
    const bool gathers = at.is_transposed && at.x.expr->type.lanes < at.d.expr->type.lanes;
    return gathers ? at.d.total() : slope::identity(at);
}

Term select_partial(const Partial& at) {
    return at.d.unless(at.operand == 1 ? negation(at.x.expr) : at.x.expr, 0);
}

Term swizzle_partial(const Expr& node, const Partial& at) {
    if (!at.is_transposed) return {with_type(node, node.type, {at.d.expr})};
    const Type& type = node.operand()->type;
    Exprs lanes(type.lanes, constant(type.with_lanes(1), 0));
    for (int position = 0; position < node.type.lanes; ++position) {
        ExprPtr& sum = lanes[lane_digits.find(node.text[position])];
        sum = is_constant(sum) ? lane(at.d.expr, position) : add(sum, lane(at.d.expr, position));
    }
    return {joined(type, std::move(lanes))};
}

Term construct_partial(const Expr& node, const Partial& at) {
    Exprs parts;
    std::size_t first = 0;
    for (std::size_t part = 0; part < node.args.size(); ++part) {
        parts.push_back(part == at.operand ? at.d.expr : constant(node.args[part]->type, 0));
        first += part < at.operand ? node.args[part]->type.lanes : 0;
    }
    if (!at.is_transposed) return {construct(node.type, std::move(parts))};
    const Type& type = node.args[at.operand]->type;
    if (type == node.type) return at.d;
    return {named(Op::Swizzle, type, std::string(lane_digits.substr(first, type.lanes)), {at.d.expr})};
}

Term shuffle_partial(const Expr& node, const Partial& at) {
    Exprs args = node.args;
    const ExprPtr order = args.back();
    const Type& type = node.operand()->type;
    const auto sources = static_cast<int>(args.size()) - 1;
    if (!at.is_transposed) {
        std::fill(args.begin(), args.end() - 1, constant(type, 0));
        args[at.operand] = at.d.expr;
        return {with_type(node, node.type, std::move(args))};
    }
    const ExprPtr taken = binary(Op::BitAnd, order, constant(order->type, sources * type.lanes - 1));
    Exprs lanes;
    for (int position = 0; position < type.lanes; ++position) {
        const ExprPtr own = constant(order->type, static_cast<int>(at.operand) * type.lanes + position);
        lanes.push_back(at.d.unless(binary(Op::NotEqual, taken, own), 0).total().expr);
    }
    return {construct(type, std::move(lanes))};
}

Term custom_partial(const Expr& node, const Partial& at) {
    if (at.operand % 2 == 0) return {};
    if (!node.function || !at.is_transposed) return at.times(Term{node.args[at.operand + 1]});
    Substitution given;
    for (std::size_t index = 0; index < node.args.size(); ++index)
        given[node.function->parameters[index].get()] = index == 0 ? at.d.expr : node.args[index];
    return {substitute(node.function->body[0].args[at.operand / 2], given)};
}

/// Null where it is zero.
Term apply(const Expr& node, const Partial& at) {
    if (node.builtin != nullptr) return node.builtin->derivative(at);
    switch (node.op) {
        case Op::Cast: return cast_partial(at);
        case Op::Negate: return -at.d;
        case Op::Add: return at.d;
        case Op::Subtract: return at.operand == 0 ? at.d : -at.d;
        case Op::Multiply: return slope::product(at);
        case Op::Divide: return slope::quotient(at);
        case Op::Remainder:
        case Op::Modulo: return slope::remainder(at);
        case Op::Minimum:
        case Op::Maximum: return slope::choice(at);
        case Op::Select: return select_partial(at);
        case Op::Swizzle: return swizzle_partial(node, at);
        case Op::Construct: return construct_partial(node, at);
        case Op::Custom: return custom_partial(node, at);
        case Op::Reinterpret:
        case Op::Call:
            return node.text.starts_with("shuffle") ? shuffle_partial(node, at) : slope::identity(at);
        default: return {};
    }
}

ExprPtr apply(const ExprPtr& node, std::size_t operand, const ExprPtr& result, const ExprPtr& d,
              bool transposed) {
    const auto term = [&](std::size_t index) {
        return index < node->args.size() ? Term{node->args[index]} : Term{};
    };
    return apply(*node, Partial{term(0), term(1), term(2), {result}, operand, {d}, transposed}).expr;
}

}  // namespace partials
}  // namespace

bool is_opaque(const ir::Expr& node) {
    if (node.builtin != nullptr) return &node.builtin->derivative == &ir::slope::none;
    if (node.op == ir::Op::Reinterpret) return node.type != node.operand()->type;
    if (node.op == ir::Op::Call)
        return !node.text.starts_with("shuffle") && !node.text.starts_with("convert_");
    return node.op == ir::Op::Support || node.op == ir::Op::Sealed;
}

bool has_partial(const ir::ExprPtr& node, std::size_t operand) {
    const ir::ExprPtr& given = node->args[operand];
    return node->type.is_float() && given->type.is_float() && !is_opaque(*node) &&
           partials::apply(node, operand, node, given, false) != nullptr;
}

ir::ExprPtr push_forward(const ir::ExprPtr& node, std::size_t operand, const ir::ExprPtr& result,
                         const ir::ExprPtr& tangent) {
    return partials::apply(node, operand, result, tangent, false);
}

ir::ExprPtr pull_back(const ir::ExprPtr& node, std::size_t operand, const ir::ExprPtr& result,
                      const ir::ExprPtr& cotangent) {
    return partials::apply(node, operand, result, cotangent, true);
}

}  // namespace clary::passes
