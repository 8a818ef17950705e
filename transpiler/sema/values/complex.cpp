#include "transpiler/sema/values/complex.hpp"

#include <cmath>

#include "transpiler/sema/values/complex_functions.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/power.hpp"
#include "transpiler/sema/values/real.hpp"
#include "transpiler/sema/values/slopes.hpp"

namespace clary::sema {
namespace {

/// Smith's method, which avoids overflow in the divisor's squared size.
Value complex_quotient(Frame& frame, const Value& dividend, const Value& divisor) {
    const auto [a, b] = split(frame, dividend);
    const auto [c, d] = split(frame, divisor);
    const ExprPtr wide = c.call("fabs").test(">=", d.call("fabs"));
    const Real large = pick(wide, c, d), small = pick(wide, d, c);
    Real ratio = pick(small.test("==", a.like(0)), small, small / large);
    if (frame.context.differentiates) {
        const std::vector<Slope> slopes{{small.value, (a.like(1) / large).value},
                                        {large.value, (-ratio / large).value}};
        ratio.value = frame.share(with_slopes(frame, ratio.value, slopes));
    }
    const Real scale = (large + small * ratio).shared();
    const Real real = pick(wide, a + b * ratio, a * ratio + b),
               imaginary = pick(wide, b - a * ratio, b * ratio - a);
    return joined({real / scale, imaginary / scale});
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
    Value result = joined({pick(has_size, x, at_zero), pick(has_size, y, y.like(0))});
    if (!frame.context.differentiates) return result;
    // Of the powers of zero, only the first has a slope that is finite and not zero.
    const ExprPtr is_first =
        ir::both(ir::negation(has_size), truth_of(frame, compare(frame, "==", w, weak_integer(1))));
    const Parts first = split(frame, z), other = split(frame, result);
    return joined({pick(is_first, first.x, other.x), pick(is_first, first.y, other.y)});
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
        return joined({a * c - b * d, a * d + b * c});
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

}  // namespace clary::sema
