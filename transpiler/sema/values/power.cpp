#include "transpiler/sema/values/power.hpp"

#include <cmath>

#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

/// Up to here, multiplying is as accurate as OpenCL's pow has to be.
constexpr int longest_float_product = 12;

Value integer_power(Frame& frame, const Value& base, const Value& exponent) {
    const bool known = exponent.is_constant();
    if (known && base.weak && base.is_constant() && exponent.weak) {
        const ir::Integer count = exponent.expr->integer;
        // Past 127, only the exponent's parity matters, or the result is too large anyway.
        return count == 0
                   ? weak_integer(1)
                   : repeated_product(frame, base, static_cast<int>(count > 127 ? 128 + count % 2 : count));
    }
    Typed typed = common_type(frame, "**", std::array{base, exponent}, Widen::Yes);
    if (known && exponent.expr->integer == 0) return number(ir::constant(typed.type, 1), typed.weak);
    if (known && exponent.expr->integer <= 64) {
        Value factor = convert(frame, base, typed);
        if (typed.type.is_scalar()) factor.narrow = narrow_bounds(base);
        return repeated_product(frame, factor, static_cast<int>(exponent.expr->integer));
    }
    if (typed.type == ir::int32 && (base.weak || narrow_bounds(base)) && (known || narrow_bounds(exponent)))
        typed.type = ir::int64;
    const Value left = convert(frame, base, typed);
    if (typed.type.is_vector()) frame.fail(problem::not_constant, "the exponent of an integer vector");
    Value count = frame.share(exponent);
    frame.check(truth_of(frame, compare(frame, ">=", count, weak_integer(0))),
                {manifest::FaultKind::Value,
                 {"integers cannot be raised to a negative power at run time"},
                 "the exponent"});
    return number(ir::named(Op::Support, typed.type, "power", {left.expr, convert(frame, count, typed.type)}),
                  typed.weak);
}

}  // namespace

Value repeated_product(Frame& frame, const Value& base, int exponent) {
    if (exponent == 1) return base;
    const Value factor = frame.share(base, "base");
    if (exponent % 2 == 1)
        return arithmetic(frame, "*", repeated_product(frame, factor, exponent - 1), factor);
    return repeated_product(frame, arithmetic(frame, "*", factor, factor), exponent / 2);
}

Value power(Frame& frame, const Value& base, const Value& exponent) {
    const bool known = exponent.is_constant() && exponent.is_scalar();
    if (base.is_integral() && exponent.is_integral() &&
        !(exponent.is_constant() && exponent.expr->integer < 0)) {
        return integer_power(frame, base, exponent);
    }
    const auto [type, weak] = common_float_type(frame, "**", std::array{base, exponent});
    const double count = known ? convert(frame, exponent, ir::float64)->real : 0;
    if (weak && known && base.is_constant())
        return weak_real(std::pow(convert(frame, base, ir::float64)->real, count));

    const Value left = number(convert(frame, base, type), weak);
    Value one = number(ir::constant(type, 1), weak);
    // The host has the pow that Python has.
    const double size =
        is_python_scalar(left) && count != 2 && frame.context.weak_float != type ? NAN : std::abs(count);
    if (known && size == std::floor(size) && size <= longest_float_product) {
        if (size == 0) return one;
        const Value product = repeated_product(frame, left, static_cast<int>(size));
        return count > 0 ? product : arithmetic(frame, "/", one, product);
    }
    if (known && (size == 0.5 || size == 1.5)) {
        const Value root = number(ir::named(Op::Map, type, count > 0 ? "sqrt" : "rsqrt", {left.expr}), weak);
        return repeated_product(frame, root, size == 0.5 ? 1 : 3);
    }
    return number(ir::named(Op::Map, type, "pow", {left.expr, convert(frame, exponent, type)}), weak);
}

}  // namespace clary::sema
