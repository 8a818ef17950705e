#include "transpiler/ir/fold.hpp"

#include <algorithm>
#include <cmath>

#include "transpiler/ir/build.hpp"

namespace clary::ir {
namespace {

template <typename Number>
std::optional<Number> order_result(Op op, Number a, Number b) {
    switch (op) {
        case Op::Minimum: return b < a ? b : a;
        case Op::Maximum: return b > a ? b : a;
        case Op::Less: return a < b;
        case Op::LessEqual: return a <= b;
        case Op::Greater: return a > b;
        case Op::GreaterEqual: return a >= b;
        case Op::Equal: return a == b;
        case Op::NotEqual: return a != b;
        default: return std::nullopt;
    }
}

ExprPtr fold_cast(const Type& type, const ExprPtr& value) {
    const Type& from = value->type;
    if (from == type) return value;
    if (value->op == Op::Cast && from.is_integer() && type.is_integer() && from.lanes == 1 &&
        type.lanes == 1) {
        const Type& inner = value->operand()->type;
        const bool kept_value =
            inner.is_integer() && holds(from, lowest(inner)) && holds(from, highest(inner));
        if (kept_value) return cast(type, value->operand());
    }
    if (!is_constant(value) || type.record) return nullptr;
    if (type.is_pointer()) return constant(type, 0);
    if (!from.is_float())
        return constant(type, type.is_float() ? value->integer : wrapped(type, value->integer));
    if (type.is_float()) return real_constant(type, value->real);
    if (type.is_bool()) return constant(type, value->real != 0 ? 1 : 0);
    // Out of range the value is unspecified. As on a device, it is the nearest end, and nan takes the low
    // one.
    const double whole = value->real > -0x1p64 ? std::min(value->real, 0x1p64) : -0x1p64;
    return constant(type, std::clamp(static_cast<Integer>(whole), lowest(type), highest(type)));
}

ExprPtr fold_constants(const Expr& node) {
    const Expr &a = *node.left(), &b = *node.right();
    if (a.type.is_pointer()) return nullptr;
    if (a.type.is_float()) {
        const double result = real_result(node.op, a.real, b.real);
        return node.type.is_bool() ? constant(node.type, result != 0 ? 1 : 0)
                                   : real_constant(node.type, result);
    }
    if (node.op == Op::Multiply) {
        const std::uint64_t product =
            static_cast<std::uint64_t>(a.integer) * static_cast<std::uint64_t>(b.integer);
        return constant(node.type, wrapped(node.type, product));
    }
    const std::optional<Integer> result = integer_result(node.op, a.integer, b.integer);
    return result ? constant(node.type, wrapped(node.type, *result)) : nullptr;
}

ExprPtr fold_identity(const Expr& node) {
    const ExprPtr &a = node.left(), &b = node.right();
    switch (node.op) {
        case Op::Add:
            if (a->type.is_pointer() && a->op == Op::Add) return add(a->left(), add(a->right(), b));
            return is_value(b, 0) ? a : is_value(a, 0) && a->type.is_number() ? b : nullptr;
        case Op::Subtract:
        case Op::ShiftLeft:
        case Op::ShiftRight: return is_value(b, 0) ? a : nullptr;
        case Op::Multiply:
        case Op::And:
            return is_value(b, 1) || is_value(a, 0) ? a : is_value(a, 1) || is_value(b, 0) ? b : nullptr;
        case Op::Divide:
        case Op::FloorDivide: return is_value(b, 1) ? a : nullptr;
        case Op::Or:
            return is_value(b, 0) || is_value(a, 1) ? a : is_value(a, 0) || is_value(b, 1) ? b : nullptr;
        case Op::Wrap:
            return !is_constant(a) ? nullptr : a->integer < 0 ? subtract(b, unary(Op::Negate, a)) : a;
        default: return nullptr;
    }
}

ExprPtr fold_not(const ExprPtr& operand) {
    if (is_constant(operand)) return constant(operand->type, 1 - operand->integer);
    if (operand->op == Op::Not) return operand->operand();
    // With nan about, the opposite of an order is not an order.
    if (!is_comparison(operand->op) || (operand->left()->type.is_float() && operand->op < Op::Equal))
        return nullptr;
    constexpr Op opposites[] = {Op::GreaterEqual, Op::Greater,  Op::LessEqual,
                                Op::Less,         Op::NotEqual, Op::Equal};
    return binary(opposites[static_cast<int>(operand->op) - static_cast<int>(Op::Less)], operand->left(),
                  operand->right());
}

ExprPtr fold_swizzle(const Expr& node) {
    const ExprPtr& vector = node.operand();
    if (is_constant(vector))
        return make({.type = node.type, .integer = vector->integer, .real = vector->real});
    if (node.text.size() != 1) return nullptr;
    if (vector->op == Op::Cast && vector->operand()->type.is_scalar()) return vector->operand();
    const bool listed = vector->op == Op::Construct && std::ssize(vector->args) == vector->type.lanes;
    return listed ? vector->args[lane_digits.find(node.text[0])] : nullptr;
}

}  // namespace

std::optional<Integer> integer_result(Op op, Integer a, Integer b) {
    constexpr Integer limit = Integer{1} << 126;
    const auto size = [](Integer value) { return value < 0 ? -value : value; };
    const auto bounded = [&](Integer value) {
        return size(value) < limit ? std::optional(value) : std::nullopt;
    };
    if (size(a) >= limit || size(b) >= limit) return std::nullopt;
    if (b == 0 && op >= Op::Divide && op <= Op::Modulo) return std::nullopt;
    switch (op) {
        case Op::Add: return bounded(a + b);
        case Op::Subtract: return bounded(a - b);
        case Op::Multiply: return b != 0 && size(a) > limit / size(b) ? std::nullopt : bounded(a * b);
        case Op::Divide: return a / b;
        case Op::Remainder: return a % b;
        case Op::FloorDivide: return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
        case Op::Modulo: return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
        case Op::ShiftLeft:
            return b < 0 || b > 125 ? std::nullopt
                                    : integer_result(Op::Multiply, a, Integer{1} << static_cast<int>(b));
        case Op::ShiftRight:
            return b < 0 ? std::nullopt : std::optional(a >> (b > 127 ? 127 : static_cast<int>(b)));
        case Op::And:
        case Op::BitAnd: return a & b;
        case Op::Or:
        case Op::BitOr: return a | b;
        case Op::BitXor: return a ^ b;
        case Op::Wrap: return a < 0 ? a + b : a;
        case Op::InRange: return 0 <= a && a < b;
        default: return order_result(op, a, b);
    }
}

double real_result(Op op, double a, double b) {
    switch (op) {
        case Op::Add: return a + b;
        case Op::Subtract: return a - b;
        case Op::Multiply: return a * b;
        case Op::Divide: return a / b;
        case Op::FloorDivide: return manifest::python_floor_divide(a, b);
        case Op::Modulo: return manifest::python_modulo(a, b);
        default: return order_result(op, a, b).value_or(0);
    }
}

ExprPtr fold(const Expr& node) {
    if (node.args.empty()) return nullptr;
    const ExprPtr& first = node.args[0];
    switch (node.op) {
        case Op::Cast: return fold_cast(node.type, first);
        case Op::Not: return fold_not(first);
        case Op::Swizzle: return fold_swizzle(node);
        case Op::Negate:
        case Op::BitNot:
            if (!is_constant(first)) return nullptr;
            if (node.type.is_float()) return real_constant(node.type, -first->real);
            return constant(node.type,
                            wrapped(node.type, node.op == Op::Negate ? -first->integer : ~first->integer));
        case Op::Select: return is_constant(first) ? node.args[first->integer != 0 ? 1 : 2] : nullptr;
        case Op::Load:
            if (first->op == Op::Add) {
                Expr direct = node;
                direct.args = {first->left(), add(first->right(), node.index()), node.guard()};
                return make(std::move(direct));
            }
            return is_value(node.guard(), 0) && !node.type.record ? constant(node.type, 0) : nullptr;
        default: break;
    }
    if (node.op < Op::Add || node.op > Op::InRange) return nullptr;
    ExprPtr result = is_constant(first) && is_constant(node.right()) ? fold_constants(node) : nullptr;
    return result ? result : fold_identity(node);
}

}  // namespace clary::ir
