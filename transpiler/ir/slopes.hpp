// What the derivatives of operations are written with.
#pragma once

#include <string>

#include "transpiler/ir/build.hpp"

namespace clary::ir {

/// `d * slope` and `d / divisor`, for a tangent or a cotangent `d`. See Op::Times.
ExprPtr times(const ExprPtr& d, const ExprPtr& slope);
ExprPtr over(const ExprPtr& d, const ExprPtr& divisor);

/// An Op::Sealed. `what` and `way_out` are for its error.
ExprPtr sealed(const ExprPtr& value, const std::string& what, const std::string& way_out);
/// The value, whose derivative is a fault where the condition holds. It is an Op::Custom, with the condition
/// as the first of what it depends on.
ExprPtr singular_where(const ExprPtr& value, const ExprPtr& condition, const std::string& message);
bool is_singular(const Expr& node);
/// What a derivative has to check as it passes through such a node.
Statement check_of_singular(const Expr& node, const base::Location& location);
bool checks_derivative(const Statement& statement);
/// The text of an Op::Cotangent that is the only one for its pullback.
inline constexpr std::string_view only_cotangent = "only";

/// A float expression with C++'s operators. A double beside it takes its type.
struct Term {
    ExprPtr expr;

    Term like(double value) const { return {real_constant(expr->type, value)}; }
    /// A built-in of this term and the others. With none of that name, a support function.
    Term call(const std::string& name, const Exprs& others = {}) const;
    ExprPtr is(Op comparison, const Term& other) const { return binary(comparison, expr, other.expr); }
    ExprPtr is(Op comparison, double other) const { return is(comparison, like(other)); }
    /// This where the condition fails, and else the other.
    Term unless(const ExprPtr& condition, const Term& other) const {
        return {select(condition, other.expr, expr)};
    }
    Term unless(const ExprPtr& condition, double other) const { return unless(condition, like(other)); }
    /// The sum of its lanes.
    Term total() const;
    /// A scalar in each lane of the model.
    Term spread(const Term& model) const { return {cast(model.expr->type, expr)}; }

    Term operator-() const { return {unary(Op::Negate, expr)}; }
    Term operator+(const Term& other) const { return {add(expr, other.expr)}; }
    Term operator-(const Term& other) const { return {subtract(expr, other.expr)}; }
    Term operator*(const Term& other) const { return {multiply(expr, other.expr)}; }
    Term operator/(const Term& other) const { return {binary(Op::Divide, expr, other.expr)}; }
    Term operator+(double other) const { return *this + like(other); }
    Term operator-(double other) const { return *this - like(other); }
    Term operator*(double other) const { return *this * like(other); }
    friend Term operator-(double left, const Term& right) { return right.like(left) - right; }
};

/// The partial derivative of an operation by one of its operands, about to be applied to `d`.
struct Partial {
    Term x, y, z;  ///< The operands.
    Term result;
    std::size_t operand = 0;
    Term d;
    bool is_transposed = false;  ///< Whether `d` is the result's cotangent, and not the operand's tangent.

    /// Of two operands.
    const Term& own() const { return operand == 0 ? x : y; }
    const Term& other() const { return operand == 0 ? y : x; }

    Term times(const Term& slope) const { return {ir::times(d.expr, slope.expr)}; }
    Term times(double slope) const { return times(d.like(slope)); }
    Term over(const Term& divisor) const { return {ir::over(d.expr, divisor.expr)}; }
    /// For a scalar result of vectors.
    Term along(const Term& gradient) const;
};

/// The derivatives that several operations share, or that are too long for a row. A null term is zero.
namespace slope {

Term flat(const Partial& at);
/// For what works on the bits of floats. It is never applied.
Term none(const Partial& at);
Term identity(const Partial& at);
Term product(const Partial& at);
Term quotient(const Partial& at);
Term remainder(const Partial& at);
/// Of a function whose result is one of its operands.
Term choice(const Partial& at);
Term absolute(const Partial& at);
Term copysign(const Partial& at);
Term fdim(const Partial& at);
Term sin(const Partial& at);
Term cos(const Partial& at);
Term tan(const Partial& at);
Term asin(const Partial& at);
Term atan(const Partial& at);
Term atan2(const Partial& at);
Term sinc(const Partial& at);
Term exp(const Partial& at);
Term exp2(const Partial& at);
Term exp10(const Partial& at);
Term log(const Partial& at);
Term log2(const Partial& at);
Term log10(const Partial& at);
Term logaddexp(const Partial& at);
Term logaddexp2(const Partial& at);
Term sqrt(const Partial& at);
Term rsqrt(const Partial& at);
Term reciprocal(const Partial& at);
Term pow(const Partial& at);
Term pown(const Partial& at);
Term rootn(const Partial& at);
Term erf(const Partial& at);
Term lgamma(const Partial& at);
Term hypot(const Partial& at);
Term mix(const Partial& at);
Term smoothstep(const Partial& at);
Term heaviside(const Partial& at);
Term frexp(const Partial& at);
Term length(const Partial& at);
Term distance(const Partial& at);
Term normalize(const Partial& at);
Term cross(const Partial& at);

}  // namespace slope
}  // namespace clary::ir
