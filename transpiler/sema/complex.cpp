#include "transpiler/sema/complex.hpp"

#include <cmath>
#include <numbers>

#include "transpiler/sema/maths.hpp"
#include "transpiler/sema/operators.hpp"
#include "transpiler/sema/power.hpp"

namespace clary::sema {
namespace {

/// A real number of the kernel, so that the formulas below read as formulas.
struct Real {
    Frame* frame;
    Value value;

    Real apply(std::string_view op, const Real& other) const {
        return {frame, arithmetic(*frame, op, value, other.value)};
    }
    Real operator+(const Real& other) const { return apply("+", other); }
    Real operator-(const Real& other) const { return apply("-", other); }
    Real operator*(const Real& other) const { return apply("*", other); }
    Real operator/(const Real& other) const { return apply("/", other); }
    Real operator-() const { return {frame, unary_operation(*frame, "-", value)}; }
    Real like(double constant) const { return {frame, weak_real(constant)}; }
    Real shared() const { return {frame, frame->share(value)}; }
    Real call(std::string_view name) const {
        return Real{frame, maths_function(*frame, name, {value})}.shared();
    }
    Real call(std::string_view name, const Real& other) const {
        return Real{frame, maths_function(*frame, name, {value, other.value})}.shared();
    }
    ExprPtr test(std::string_view op, const Real& other) const {
        return frame->share(compare(*frame, op, value, other.value).expr);
    }
};

Real pick(const ExprPtr& condition, const Real& a, const Real& b) {
    if (ir::is_constant(condition)) return condition->integer != 0 ? a : b;
    Frame& frame = *a.frame;
    const auto [type, weak] = common_type(frame, "complex", std::array{a.value, b.value}, Widen::No);
    return Real{
        &frame,
        number(ir::select(condition, convert(frame, a.value, type), convert(frame, b.value, type)), weak)}
        .shared();
}

std::pair<Real, Real> split(Frame& frame, const Value& value) {
    const Value shared = frame.share(as_complex(frame, value), "z");
    return {{&frame, shared.parts[0]}, {&frame, shared.parts[1]}};
}

Value joined(const Real& real, const Real& imaginary) {
    return make_complex(*real.frame, real.value, imaginary.value);
}

/// Smith's method, which avoids overflow in the divisor's squared size.
Value complex_quotient(Frame& frame, const Value& dividend, const Value& divisor) {
    const auto [a, b] = split(frame, dividend);
    const auto [c, d] = split(frame, divisor);
    const ExprPtr wide = c.call("fabs").test(">=", d.call("fabs"));
    const Real large = pick(wide, c, d), small = pick(wide, d, c);
    const Real ratio = pick(small.test("==", a.like(0)), small, small / large),
               scale = (large + small * ratio).shared();
    const Real real = pick(wide, a + b * ratio, a * ratio + b),
               imaginary = pick(wide, b - a * ratio, b * ratio - a);
    return joined(real / scale, imaginary / scale);
}

Value complex_power(Frame& frame, const Value& base, const Value& exponent) {
    if (exponent.is_constant() && exponent.is_scalar()) {
        const double count = convert(frame, exponent, ir::float64)->real;
        if (count == std::floor(count) && count != 0 && std::abs(count) <= 100) {
            const Value product = repeated_product(frame, base, static_cast<int>(std::abs(count)));
            return count > 0 ? product : complex_quotient(frame, weak_real(1), product);
        }
    }
    const Value z = frame.share(as_complex(frame, base), "z"), w = frame.share(exponent, "w");
    const Value scaled = arithmetic(frame, "*", w, complex_function(frame, "log", z));
    const auto [x, y] = split(frame, complex_function(frame, "exp", scaled));
    const ExprPtr has_size = frame.share(truth_of(frame, z));
    const Real at_zero = pick(truth_of(frame, w), x.like(0), x.like(1));
    return joined(pick(has_size, x, at_zero), pick(has_size, y, y.like(0)));
}

Value complex_root(const Real& x, const Real& y) {
    const Real size = x.call("fabs"), radius = x.call("hypot", y);
    const Real large = (size * x.like(0.5) + radius * x.like(0.5)).call("sqrt");
    const Real small = pick(large.test("==", x.like(0)), large, y.call("fabs") / (large + large));
    const ExprPtr right_half = x.test(">=", x.like(0));
    const Real real = pick(right_half, large, small);
    return joined(real, pick(right_half, small, large).call("copysign", y));
}

/// tanh(x + iy), in a form that stays finite for large x.
std::pair<Real, Real> complex_tanh(const Real& x, const Real& y) {
    const Real tx = x.call("tanh"), ty = y.call("tan"), cosine = x.call("cosh");
    const Real product = (tx * ty).shared(), scale = (x.like(1) + product * product).shared();
    return {tx * (x.like(1) + ty * ty) / scale, ty / scale / cosine / cosine};
}

/// Kahan's formulas, which keep the branch cuts of the square root. asinh and atan are the others, turned.
Value complex_inverse(std::string_view name, const Real& x, const Real& y) {
    Frame& frame = *x.frame;
    const Real one = x.like(1);
    if (name == "asinh" || name == "atan") {
        const auto [u, v] =
            split(frame, complex_inverse(name == "atan" ? "atanh" : "asin", (-y).shared(), x));
        return joined(v, -u);
    }
    const Real below = (one - x).shared(), above = (one + x).shared();
    if (name == "atanh") {
        const Real real = (x.like(4) * x / (below * below + y * y)).call("log1p");
        return joined(real * x.like(0.25), (y + y).call("atan2", below * above - y * y) * x.like(0.5));
    }
    const auto [a, b] = split(frame, name == "acosh" ? complex_root(x - one, y) : complex_root(below, -y));
    const auto [c, d] = split(frame, complex_root(above, y));
    if (name == "asin") {
        const Real real = x.call("atan2", a * c - b * d);
        return joined(real, (a * d - b * c).call("asinh"));
    }
    const Real angle = (name == "acos" ? a : b).call("atan2", c) * x.like(2);
    return name == "acos" ? joined(angle, (c * b - d * a).call("asinh"))
                          : joined((a * c + b * d).call("asinh"), angle);
}

}  // namespace

Value as_complex(Frame& frame, const Value& value) {
    return value.is(Value::Kind::Complex) ? value : make_complex(frame, value, weak_real(0));
}

Value as_complex(Frame& frame, const Value& value, const Typed& part) {
    const Value source =
        value.is(Value::Kind::Complex) ? value : compound(Value::Kind::Complex, {value, weak_real(0)});
    return compound(Value::Kind::Complex,
                    {convert(frame, source.parts[0], part), convert(frame, source.parts[1], part)});
}

Value make_complex(Frame& frame, const Value& real, const Value& imaginary) {
    for (const Value* part : {&real, &imaginary}) {
        if (!part->is_scalar()) frame.expected("a real or complex number", *part);
    }
    Typed part = common_float_type(frame, "complex", std::array{real, imaginary});
    if (part.weak && real.is_constant() && imaginary.is_constant()) part.type = ir::float64;
    return as_complex(frame, compound(Value::Kind::Complex, {real, imaginary}), part);
}

Value complex_arithmetic(Frame& frame, std::string_view op, const Value& left, const Value& right) {
    const auto each_part = [&](const Value& complex, const auto& apply) {
        const Value real = apply(complex.parts[0]);
        return make_complex(frame, real, apply(complex.parts[1]));
    };
    const bool left_real = left.is_scalar(), right_real = right.is_scalar();
    if (op == "**") return complex_power(frame, left, right);
    if ((op == "*" && (left_real || right_real)) || (op == "/" && right_real)) {
        const Value factor = frame.share(left_real ? left : right);
        return each_part(left_real ? right : left,
                         [&](const Value& part) { return arithmetic(frame, op, part, factor); });
    }
    if (op == "/") return complex_quotient(frame, left, right);
    if (op == "*") {
        const auto [a, b] = split(frame, left);
        const auto [c, d] = split(frame, right);
        return joined(a * c - b * d, a * d + b * c);
    }
    if (op != "+" && op != "-") refuse_operands(frame, op, std::array{left, right});
    const auto part = [&](const Value& value, int index) {
        return value.is(Value::Kind::Complex) ? value.parts[index] : index == 0 ? value : weak_real(0);
    };
    const Value imaginary = right_real               ? left.parts[1]
                            : left_real && op == "+" ? right.parts[1]
                                                     : arithmetic(frame, op, part(left, 1), part(right, 1));
    return make_complex(frame, arithmetic(frame, op, part(left, 0), part(right, 0)), imaginary);
}

Value complex_function(Frame& frame, std::string_view name, const Value& value) {
    if (name == "abs") return maths_function(frame, "hypot", as_complex(frame, value).parts);
    const auto [x, y] = split(frame, value);
    // Braces fix the order in which the parts' temporaries are made.
    const auto pair = [](const std::array<Real, 2>& parts) { return joined(parts[0], parts[1]); };
    const auto product = [](const std::array<Real, 2>& factors) { return factors[0] * factors[1]; };
    if (name == "conjugate") return joined(x, -y);
    if (name == "phase") return y.call("atan2", x).value;
    if (name == "polar")
        return compound(Value::Kind::Tuple, {x.call("hypot", y).value, y.call("atan2", x).value});
    if (name == "sqrt") return complex_root(x, y);
    for (const std::string_view plain : {"sin", "cos", "tan", "sinh", "cosh", "tanh"}) {
        const std::string inverse = "a" + std::string(plain);
        if (name == inverse || name == "arc" + std::string(plain)) return complex_inverse(inverse, x, y);
    }
    if (name == "log") return pair({x.call("hypot", y).call("log"), y.call("atan2", x)});
    if (name == "log10")
        return arithmetic(frame, "/", complex_function(frame, "log", joined(x, y)),
                          weak_real(std::numbers::ln10));
    if (name == "exp") {
        const Real size = x.call("exp");
        return pair({size * y.call("cos"), size * y.call("sin")});
    }
    if (name == "sin")
        return pair({product({x.call("sin"), y.call("cosh")}), product({x.call("cos"), y.call("sinh")})});
    if (name == "cos")
        return pair({product({x.call("cos"), y.call("cosh")}), -product({x.call("sin"), y.call("sinh")})});
    if (name == "sinh")
        return pair({product({x.call("sinh"), y.call("cos")}), product({x.call("cosh"), y.call("sin")})});
    if (name == "cosh")
        return pair({product({x.call("cosh"), y.call("cos")}), product({x.call("sinh"), y.call("sin")})});
    if (name == "tanh" || name == "tan") {
        const auto [real, imaginary] = name == "tanh" ? complex_tanh(x, y) : complex_tanh(y, x);
        return name == "tanh" ? joined(real, imaginary) : joined(imaginary, real);
    }
    if (name != "isnan" && name != "isinf" && name != "isfinite") refuse_operands(frame, name, {&value, 1});
    const Value first = x.call(name).value;
    return arithmetic(frame, name == "isfinite" ? "&" : "|", first, y.call(name).value);
}

}  // namespace clary::sema
