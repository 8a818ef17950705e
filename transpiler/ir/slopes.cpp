#include "transpiler/ir/slopes.hpp"

#include <cmath>
#include <numbers>

#include "transpiler/ir/builtins.hpp"

namespace clary::ir {
namespace {

constexpr const char* derivative_subject = "that there is a derivative";

/// Zero times it is zero without help, and it is no zero itself.
bool is_plain_factor(const ExprPtr& factor) {
    return is_constant(factor) && std::isnormal(factor->real);
}

}  // namespace

ExprPtr times(const ExprPtr& d, const ExprPtr& slope) {
    if (is_constant(slope) && (slope->real == 0 || slope->real == 1)) return slope->real == 0 ? slope : d;
    if (is_plain_factor(slope)) return multiply(d, slope);
    return make({.op = Op::Times, .type = d->type, .args = {d, slope}});
}

ExprPtr over(const ExprPtr& d, const ExprPtr& divisor) {
    if (is_plain_factor(divisor)) return binary(Op::Divide, d, divisor);
    return make({.op = Op::Over, .type = d->type, .args = {d, divisor}});
}

ExprPtr sealed(const ExprPtr& value, const std::string& what, const std::string& way_out) {
    return named(Op::Sealed, value->type, what + "\n" + way_out, {value});
}

ExprPtr singular_where(const ExprPtr& value, const ExprPtr& condition, const std::string& message) {
    const Type& type = value->type;
    return named(Op::Custom, type, message, {value, condition, constant(type, 0), value, constant(type, 1)});
}

bool is_singular(const Expr& node) {
    return node.op == Op::Custom && node.args.size() > 1 && node.args[1]->type.is_bool();
}

Statement check_of_singular(const Expr& node, const base::Location& location) {
    const Fault fault{manifest::FaultKind::Value, {node.text}, derivative_subject};
    return {.kind = StatementKind::Check,
            .args = {negation(node.args[1])},
            .fault = std::make_shared<Fault>(fault),
            .location = location};
}

bool checks_derivative(const Statement& statement) {
    return statement.fault && statement.fault->subject == derivative_subject;
}

Term Term::call(const std::string& name, const Exprs& others) const {
    Exprs args{expr};
    args.insert(args.end(), others.begin(), others.end());
    const Builtin* row = find_builtin(name);
    if (row == nullptr) return {named(Op::Support, expr->type, name, std::move(args))};
    return {named(row->rule >= Rule::Measure ? Op::Call : Op::Map,
                  row->rule == Rule::Measure ? expr->type.with_lanes(1) : expr->type, name, std::move(args))};
}

Term Term::total() const {
    Term sum{lane(expr, 0)};
    for (int index = 1; index < expr->type.lanes; ++index) sum = sum + Term{lane(expr, index)};
    return sum;
}

Term Partial::along(const Term& gradient) const {
    return is_transposed ? Term{ir::times(d.spread(gradient).expr, gradient.expr)} : times(gradient).total();
}

namespace slope {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;

/// `part / size`, and zero where the size is.
Term share_of(const Term& part, const Term& size) {
    return (part / size).unless(size.is(Op::Equal, 0), 0);
}

Term softmax(const Partial& at, const std::string& exponential) {
    // The special cases are for infinite operands.
    return at.times((at.own() - at.result)
                        .call(exponential)
                        .unless(at.own().is(Op::Equal, at.result), 1)
                        .unless(at.x.is(Op::Equal, at.y), 0.5));
}

Term as_float(const Term& count, const Term& model) {
    return {cast(model.expr->type, count.expr)};
}

ExprPtr one_less(const Term& count) {
    return subtract(count.expr, constant(count.expr->type, 1));
}

}  // namespace

Term flat(const Partial&) {
    return {};
}

Term none(const Partial& at) {
    return at.d.like(NAN);
}

Term identity(const Partial& at) {
    return at.operand == 0 ? Term{cast((at.is_transposed ? at.x : at.result).expr->type, at.d.expr)} : Term{};
}

Term product(const Partial& at) {
    return at.operand == 2 ? at.d : at.times(at.other());
}

Term quotient(const Partial& at) {
    return at.operand == 0 ? at.over(at.y) : -Term{times(at.over(at.y).expr, at.result.expr)};
}

Term remainder(const Partial& at) {
    return at.operand == 0 ? at.d : at.times(((at.result - at.x) / at.y).call("rint"));
}

Term choice(const Partial& at) {
    const Term won = at.d.unless(at.x.is(Op::Equal, at.y), at.times(0.5));
    return won.unless(both(at.own().is(Op::NotEqual, at.result), at.other().is(Op::Equal, at.result)), 0);
}

Term absolute(const Partial& at) {
    return at.times(at.x.unless(at.x.is(Op::Less, 0), -1).unless(at.x.is(Op::Greater, 0), 1));
}

Term copysign(const Partial& at) {
    const auto sign_of = [&](const Term& value) { return value.like(1).call("copysign", {value.expr}); };
    return at.operand == 0 ? at.d * (sign_of(at.x) * sign_of(at.y)) : Term{};
}

Term fdim(const Partial& at) {
    const Term size = at.d.unless(at.x.is(Op::Equal, at.y), at.times(0.5)).unless(at.x.is(Op::Less, at.y), 0);
    return at.operand == 0 ? size : -size;
}

Term sin(const Partial& at) {
    return at.times(at.x.call("cos"));
}

Term cos(const Partial& at) {
    return at.times(-at.x.call("sin"));
}

Term tan(const Partial& at) {
    return at.times(at.result * at.result + 1);
}

Term asin(const Partial& at) {
    return at.over(((1 - at.x) * (at.x + 1)).call("sqrt"));
}

Term atan(const Partial& at) {
    return at.over(at.x * at.x + 1);
}

Term atan2(const Partial& at) {
    const Term size = at.x.call("hypot", {at.y.expr});
    return at.times(share_of((at.operand == 0 ? at.y : -at.x) / size, size));
}

Term sinc(const Partial& at) {
    // Near zero the closed form cancels. Below this angle, the series has a double's digits.
    constexpr double small_angle = 0.3;
    const Term angle = at.x * pi, square = angle * angle;
    Term series = square.like(1.0 / 518918400);
    for (const double term : {-1.0 / 3991680, 1.0 / 45360, -1.0 / 840, 1.0 / 30, -1.0 / 3})
        series = series * square + term;
    return at.times(((at.x.call("cospi") - at.result) / at.x)
                        .unless(square.is(Op::Less, small_angle * small_angle), series * angle * pi));
}

Term exp(const Partial& at) {
    return at.times(at.result);
}

Term exp2(const Partial& at) {
    return at.times(at.result * ln2);
}

Term exp10(const Partial& at) {
    return at.times(at.result * ln10);
}

Term log(const Partial& at) {
    return at.over(at.x);
}

Term log2(const Partial& at) {
    return at.over(at.x * ln2);
}

Term log10(const Partial& at) {
    return at.over(at.x * ln10);
}

Term logaddexp(const Partial& at) {
    return softmax(at, "exp");
}

Term logaddexp2(const Partial& at) {
    return softmax(at, "exp2");
}

Term sqrt(const Partial& at) {
    return at.over(at.result + at.result);
}

Term rsqrt(const Partial& at) {
    return at.times(at.result * at.result * at.result * -0.5);
}

Term reciprocal(const Partial& at) {
    return at.times(-(at.result * at.result));
}

Term pow(const Partial& at) {
    if (at.operand == 1) return at.times((at.result * at.x.call("log")).unless(at.x.is(Op::Equal, 0), 0));
    return at.times((at.y * at.x.call("pow", {(at.y - 1).expr})).unless(at.y.is(Op::Equal, 0), 0));
}

Term pown(const Partial& at) {
    const Term count = as_float(at.y, at.x);
    return at.times((count * at.x.call("pown", {one_less(at.y)})).unless(count.is(Op::Equal, 0), 0));
}

Term rootn(const Partial& at) {
    return at.over(as_float(at.y, at.x) * at.result.call("pown", {one_less(at.y)}));
}

Term erf(const Partial& at) {
    return at.times((-(at.x * at.x)).call("exp") * (2 * std::numbers::inv_sqrtpi));
}

Term lgamma(const Partial& at) {
    return at.times(at.x.call("digamma"));
}

Term hypot(const Partial& at) {
    return at.times(share_of(at.own(), at.result));
}

Term mix(const Partial& at) {
    return at.times(at.operand == 0 ? 1 - at.z : at.operand == 1 ? at.z : at.y - at.x);
}

Term smoothstep(const Partial& at) {
    const Term width = at.y - at.x, part = (at.z - at.x) / width, by_place = part * (1 - part) * 6 / width;
    const Term slope = at.operand == 0   ? by_place * (part - 1)
                       : at.operand == 1 ? -(by_place * part)
                                         : by_place;
    return at.times(slope.unless(either(part.is(Op::LessEqual, 0), part.is(Op::GreaterEqual, 1)), 0));
}

Term heaviside(const Partial& at) {
    return at.operand == 0 ? Term{} : at.d.unless(at.x.is(Op::NotEqual, 0), 0);
}

Term frexp(const Partial& at) {
    const ExprPtr exponent =
        named(Op::Support, at.x.expr->type.with(Scalar::Int32), "frexp_extra", {at.x.expr});
    return at.d.call("ldexp", {unary(Op::Negate, exponent)});
}

Term length(const Partial& at) {
    return at.along(share_of(at.x, at.result.spread(at.x)));
}

Term distance(const Partial& at) {
    return at.along(share_of(at.own() - at.other(), at.result.spread(at.x)));
}

Term normalize(const Partial& at) {
    const Term radial = at.times(at.result).total().spread(at.x), size = at.x.call("length").spread(at.x);
    const Term across = at.d - Term{times(radial.expr, at.result.expr)};
    return Term{over(across.expr, size.expr)}.unless(size.is(Op::Equal, 0), 0);
}

Term cross(const Partial& at) {
    const auto turned = [](const Term& vector, const std::string& lanes) {
        return named(Op::Swizzle, vector.expr->type, lanes.substr(0, vector.expr->type.lanes), {vector.expr});
    };
    const Term product = Term{times(turned(at.d, "1203"), turned(at.other(), "2013"))} -
                         Term{times(turned(at.d, "2013"), turned(at.other(), "1203"))};
    return (at.operand == 1) == at.is_transposed ? product : -product;
}

}  // namespace slope
}  // namespace clary::ir
