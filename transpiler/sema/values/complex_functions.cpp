// The formulas have no branches, so that they vectorise. Each special case is picked afterwards.
#include "transpiler/sema/values/complex_functions.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/maths.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/real.hpp"
#include "transpiler/sema/values/slopes.hpp"

namespace clary::sema {
namespace {

using ir::both;
using ir::either;
using ir::negation;
using std::numbers::ln2;

struct FloatLimits {
    double largest;
    double smallest;  ///< Of the normal numbers.
    int digits;
};

FloatLimits limits_of(const Real& number) {
    using Single = std::numeric_limits<float>;
    using Double = std::numeric_limits<double>;
    return number.is_single() ? FloatLimits{Single::max(), Single::min(), Single::digits}
                              : FloatLimits{Double::max(), Double::min(), Double::digits};
}

/// A constant in the type of `model`. Two weak ones would be picked from in the real type.
Real typed(const Real& model, double constant) {
    return {model.frame, number(ir::real_constant(model.value.expr->type, constant), model.value.weak)};
}

Parts times_i(const Parts& z) {
    return {(-z.y).shared(), z.x};
}

Parts over_i(const Parts& z) {
    return {z.y, -z.x};
}

ExprPtr exceeds(const Parts& z, double size) {
    return z.x.frame->share(either(z.x.call("fabs").test(">", size), z.y.call("fabs").test(">", size)));
}

/// A power of four that keeps the size of `z` from overflowing, and from losing digits as a subnormal.
struct Scale {
    ExprPtr is_huge;
    ExprPtr is_modest;
    int up;

    explicit Scale(const Parts& z)
        : is_huge(exceeds(z, limits_of(z.x).largest / 4)),
          is_modest(exceeds(z, limits_of(z.x).smallest)),
          up(limits_of(z.x).digits / 2 + 1) {}

    /// `convert` of the exponent of four.
    template <typename Convert>
    Real as(const Real& model, Convert convert) const {
        return pick(is_huge, typed(model, convert(-1)),
                    pick(is_modest, typed(model, convert(0)), typed(model, convert(up))));
    }
    Real factor(const Real& model) const {
        return as(model, [](int power) { return std::ldexp(1.0, 2 * power); });
    }
};

Parts finite_root(const Parts& z, const Real& large) {
    const Real small = pick(large.test("==", 0), large, z.y.call("fabs") / (large + large));
    const ExprPtr right_half = z.x.test(">=", 0);
    return {pick(right_half, large, small), pick(right_half, small, large).call("copysign", z.y)};
}

/// For the inverse functions, which deal with huge arguments themselves.
Parts modest_root(const Parts& z) {
    const Real radius = z.x.call("hypot", z.y);
    return finite_root(z, ((z.x.call("fabs") + radius) * 0.5).call("sqrt"));
}

Parts root(const Parts& z) {
    const Scale scale(z);
    const Real factor = scale.factor(z.x), x = (z.x.call("fabs") * factor).shared();
    const Real radius = x.call("hypot", z.y * factor), scaled = ((x + radius) * 0.5).call("sqrt");
    const Real back = scale.as(z.x, [](int power) { return std::ldexp(1.0, -power); });
    const Parts finite = finite_root(z, (scaled * back).shared());
    const ExprPtr is_vertical = z.y.is("isinf");
    return {pick(is_vertical, z.y.call("fabs"), finite.x), pick(is_vertical, z.y, finite.y)};
}

Real log_of_size(const Parts& z) {
    const Scale scale(z);
    const Real factor = scale.factor(z.x), size = (z.x * factor).call("hypot", z.y * factor);
    const Real shift = scale.as(z.x, [](int power) { return 2 * power * ln2; });
    const Real far = size.call("log") - shift;
    // Near the unit circle, the size itself has rounded the answer away.
    const Real a = z.x.call("fabs"), b = z.y.call("fabs"), large = a.call("fmax", b),
               small = a.call("fmin", b);
    const Real near = ((large - 1) * (large + 1) + small * small).call("log1p") * 0.5;
    const ExprPtr above = size.test(">", 0.7);
    return pick(both(above, size.test("<", 1.7)), near, far);
}

/// The cosine and the sine of an angle. Where the size is zero or infinite, one that is not finite still
/// leaves the real part its size.
Parts direction(const Real& angle, const ExprPtr& is_zero, const ExprPtr& is_infinite) {
    const ExprPtr is_lost = negation(angle.is("isfinite"));
    const Real cosine = angle.call("cos"), sine = angle.call("sin");
    return {pick(both(is_lost, either(is_zero, is_infinite)), angle.like(1), cosine),
            pick(both(is_lost, is_zero), angle.like(1), sine)};
}

/// Past this, exp(x) overflows, though its product with a cosine may not.
double largest_exponent(const Real& x) {
    return std::log(limits_of(x).largest / 4);
}

Parts exponential(const Parts& z) {
    const ExprPtr is_large = z.x.test(">", largest_exponent(z.x)), vanishes = z.x.test("==", -HUGE_VAL);
    const auto [cosine, sine] = direction(z.y, vanishes, z.x.test("==", HUGE_VAL));
    const Real size = pick(is_large, z.x * 0.5, z.x).call("exp"), rest = pick(is_large, size, z.x.like(1));
    return {size * cosine * rest, pick(z.y.test("==", 0), z.y, size * sine * rest)};
}

Parts hyperbolic(const Parts& z, bool is_sine) {
    const ExprPtr is_large = z.x.call("fabs").test(">", largest_exponent(z.x));
    const auto [cosine, sine] = direction(z.y, ir::truth(false), z.x.is("isinf"));
    const Real x = pick(is_large, z.x * 0.5, z.x), odd = x.call("sinh"), even = x.call("cosh");
    const Real rest = pick(is_large, even + even, x.like(1));
    const Real first = is_sine ? odd : even, second = is_sine ? even : odd;
    const Real real = (first * cosine * rest).shared(), imaginary = (second * sine * rest).shared();
    // A factor of zero wins over inf and nan, and has the sign that the product would.
    const auto unless_zero = [](const Real& product, const Real& a, const Real& b) {
        const ExprPtr is_lost = product.is("isnan"), first_is_zero = a.test("==", 0);
        const ExprPtr is_zero = either(first_is_zero, b.test("==", 0));
        const Real sign = a.like(1).call("copysign", a);
        return pick(both(is_lost, is_zero), sign * b.like(0).call("copysign", b), product);
    };
    return {is_sine ? unless_zero(real, first, cosine) : real, unless_zero(imaginary, second, sine)};
}

/// In a form that stays finite for large x.
Parts hyperbolic_tangent(const Parts& z) {
    const ExprPtr is_infinite = z.x.is("isinf");
    const Real angle = pick(both(is_infinite, negation(z.y.is("isfinite"))), z.y.like(0), z.y);
    const Real tx = z.x.call("tanh"), ty = angle.call("tan"), cosine = z.x.call("cosh");
    const Real product = (tx * ty).shared(), scale = (product * product + 1).shared();
    return {tx * (ty * ty + 1) / scale, pick(z.y.test("==", 0), z.y, ty / scale / cosine / cosine)};
}

/// Kahan's formulas, which keep the branch cuts of the square root. Far out, each is log(2z), turned.
Parts inverse_cosine_or_sine(std::string_view name, const Parts& z) {
    const auto& [x, y] = z;
    const ExprPtr is_far = exceeds(z, limits_of(x).largest / 4);
    const Real far = (x * 0.5).call("hypot", y * 0.5).call("log") + 2 * ln2;
    const auto [a, b] =
        modest_root(name == "acosh" ? Parts{(x - 1).shared(), y} : Parts{(-x + 1).shared(), (-y).shared()});
    const auto [c, d] = modest_root({(x + 1).shared(), y});
    // On the imaginary axis, the real part is known even if y is nan.
    const ExprPtr is_on_axis = x.test("==", 0);
    if (name == "asin") {
        const Real angle = x.call("atan2", pick(is_far, y.call("fabs"), a * c - b * d));
        const Real height = (a * d - b * c).call("asinh");
        return {pick(is_on_axis, x, angle), pick(is_far, far.call("copysign", y), height)};
    }
    const bool is_circular = name == "acos";
    const Real rise = pick(is_far, is_circular ? y.call("fabs") : y, is_circular ? a : b);
    const Real half = rise.call("atan2", pick(is_far, x, c)), angle = pick(is_far, half, half + half);
    if (!is_circular) return {pick(is_far, far, (a * c + b * d).call("asinh")), angle};
    const Real height = (c * b - d * a).call("asinh");
    return {pick(is_on_axis, x.like(std::numbers::pi / 2), angle),
            pick(is_far, -far.call("copysign", y), height)};
}

Parts inverse_hyperbolic_tangent(const Parts& z) {
    const FloatLimits limits = limits_of(z.x);
    const Real x = z.x.call("fabs"), &y = z.y, height = y.call("fabs"), below = (-x + 1).shared();
    const ExprPtr is_far = exceeds(z, std::sqrt(limits.largest / 4)), is_one = x.test("==", 1);
    // Beside the pole, the square of y underflows.
    const ExprPtr is_at_pole = both(is_one, height.test("<", std::sqrt(limits.smallest)));
    const Real size = (x * 0.5).call("hypot", y * 0.5);
    const Real far = pick(size.is("isinf"), x.like(0), x * 0.25 / size / size);
    const Real pole = (-height.call("log") + ln2) * 0.5;
    const Real usual = (x * 4 / (below * below + y * y)).call("log1p") * 0.25;
    const Real real = pick(x.test("==", 0), x, pick(is_far, far, pick(is_at_pole, pole, usual)));
    const Real angle = (y + y).call("atan2", below * (x + 1) - y * y) * 0.5;
    const ExprPtr is_known = both(negation(y.is("isnan")), negation(size.is("isnan")));
    const ExprPtr is_upright = both(is_far, is_known);
    return {real.call("copysign", z.x),
            pick(is_upright, y.like(std::numbers::pi / 2).call("copysign", y), angle)};
}

std::optional<Parts> elementary(std::string_view name, const Parts& z) {
    if (name == "conjugate") return Parts{z.x, -z.y};
    if (name == "sqrt") return root(z);
    if (name == "exp") return exponential(z);
    if (name == "log") return Parts{log_of_size(z), z.y.call("atan2", z.x)};
    if (name == "log2" || name == "log10") {
        const Parts natural = *elementary("log", z);
        const Real base = z.x.like(name == "log2" ? ln2 : std::numbers::ln10);
        return Parts{natural.x / base, natural.y / base};
    }
    if (name == "sinh" || name == "cosh") return hyperbolic(z, name == "sinh");
    if (name == "sin") return over_i(hyperbolic(times_i(z), true));
    if (name == "cos") return hyperbolic(times_i(z), false);
    if (name == "tanh") return hyperbolic_tangent(z);
    if (name == "tan") return over_i(hyperbolic_tangent(times_i(z)));
    if (name == "asin" || name == "acos" || name == "acosh") return inverse_cosine_or_sine(name, z);
    if (name == "asinh") return over_i(inverse_cosine_or_sine("asin", times_i(z)));
    if (name == "atanh") return inverse_hyperbolic_tangent(z);
    if (name == "atan") return over_i(inverse_hyperbolic_tangent(times_i(z)));
    return name.starts_with("arc") ? elementary("a" + std::string(name.substr(3)), z) : std::nullopt;
}

/// The formulas pick special cases, whose own derivatives are not the function's.
Value derivative(std::string_view name, const Parts& z, const Parts& result) {
    Frame& frame = *z.x.frame;
    const auto product = [&](const Parts& a, const Parts& b) {
        return arithmetic(frame, "*", joined(a), joined(b));
    };
    const auto inverse = [&](const Value& value) { return arithmetic(frame, "/", weak_real(1), value); };
    const auto scaled = [](const Parts& w, double by) { return Parts{w.x * by, w.y * by}; };
    const auto plus = [](const Parts& w, double shift) {
        return Parts{(w.x + shift).shared(), w.y.shared()};
    };
    if (name.starts_with("arc")) return derivative("a" + std::string(name.substr(3)), z, result);
    if (name == "exp") return joined(result);
    if (name == "sqrt") return inverse(joined(scaled(result, 2)));
    if (name.starts_with("log"))
        return inverse(joined(scaled(z, name == "log" ? 1 : name == "log2" ? ln2 : std::numbers::ln10)));
    if (name == "sin" || name == "sinh") return joined(*elementary(name == "sin" ? "cos" : "cosh", z));
    if (name == "cos") return joined(scaled(*elementary("sin", z), -1));
    if (name == "cosh") return joined(*elementary("sinh", z));
    if (name == "acosh") return inverse(product(root(plus(z, -1)), root(plus(z, 1))));
    // The rest have 1 - w * w in them, where w may be turned by a right angle.
    const Parts& plain = name.starts_with('a') ? z : result;
    const Parts w = name == "tan" || name == "atan" || name == "asinh" ? times_i(plain) : plain;
    const Parts below = plus(scaled(w, -1), 1), above = plus(w, 1);
    if (name.starts_with("tan")) return product(below, above);
    if (name.starts_with("atan")) return inverse(product(below, above));
    return inverse(product(scaled(root(below), name == "acos" ? -1 : 1), root(above)));
}

}  // namespace

Value complex_function(Frame& frame, std::string_view name, const Value& value) {
    if (name == "abs") return maths_function(frame, "hypot", as_complex(frame, value).parts);
    const Parts z = split(frame, value);
    if (const std::optional<Parts> result = elementary(name, z)) {
        if (!frame.context.differentiates || name == "conjugate") return joined(*result);
        const Parts kept{result->x.shared(), result->y.shared()};
        return with_complex_slope(frame, joined(kept), joined(z), derivative(name, z, kept));
    }
    if (name == "phase") return z.y.call("atan2", z.x).value;
    if (name == "polar")
        return compound(Value::Kind::Tuple, {z.x.call("hypot", z.y).value, z.y.call("atan2", z.x).value});
    if (name != "isnan" && name != "isinf" && name != "isfinite") refuse_operands(frame, name, {&value, 1});
    const Value first = z.x.call(name).value;
    return arithmetic(frame, name == "isfinite" ? "&" : "|", first, z.y.call(name).value);
}

Value from_polar(Frame& frame, const Value& radius, const Value& angle) {
    const auto [size, turn] = split(frame, make_complex(frame, radius, angle));
    const ExprPtr is_zero = size.test("==", 0);
    const auto [cosine, sine] = direction(turn, is_zero, size.is("isinf"));
    const Real x = size * cosine,
               y = pick(turn.test("==", 0), size.like(1).call("copysign", size) * turn, size * sine);
    return joined(
        {x, {&frame, with_slopes(frame, y.value, {{size.value, sine.value}, {turn.value, x.value}})}});
}

}  // namespace clary::sema
