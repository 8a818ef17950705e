#include "transpiler/sema/values/rounding.hpp"

#include <fmt/format.h>

#include <cmath>

#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

double round_constant(double value, Rounding rounding) {
    switch (rounding) {
        case Rounding::Truncate: return std::trunc(value);
        case Rounding::Floor: return std::floor(value);
        case Rounding::Ceiling: return std::ceil(value);
        default: return std::nearbyint(value);
    }
}

ExprPtr round_float(const ExprPtr& value, Rounding rounding) {
    if (ir::is_constant(value)) return ir::real_constant(value->type, round_constant(value->real, rounding));
    constexpr const char* names[] = {"trunc", "floor", "ceil", "rint"};
    return ir::named(Op::Map, value->type, names[static_cast<int>(rounding)], {value});
}

}  // namespace

ExprPtr rounded_quotient(Frame& frame, const Value& value, Rounding rounding) {
    const Type type = common_type(frame, "/", value.quotient, Widen::Yes).type;
    const ExprPtr a = convert(frame, value.quotient[0], type), b = convert(frame, value.quotient[1], type);
    if (rounding == Rounding::Floor || (rounding == Rounding::Truncate && type.is_unsigned())) {
        return ir::binary(Op::FloorDivide, a, b);
    }
    if (rounding == Rounding::Truncate && ir::is_constant(b) && b->integer > 0)
        return ir::binary(Op::Divide, a, b);
    constexpr const char* names[] = {"truncated_div", "", "ceiling_div", "rounded_div"};
    if (!ir::is_constant(a) || !ir::is_constant(b) || b->integer == 0) {
        return ir::named(Op::Support, type, names[static_cast<int>(rounding)], {a, b});
    }
    const ir::Integer sign = b->integer < 0 ? -1 : 1, top = a->integer * sign, bottom = b->integer * sign;
    const ir::Integer rest = (top % bottom + bottom) % bottom, floor = (top - rest) / bottom;
    const bool up = rounding == Rounding::Nearest ? 2 * rest + (floor & 1) > bottom
                                                  : rest != 0 && (rounding == Rounding::Ceiling || top < 0);
    return ir::constant(type, wrapped(type, floor + (up ? 1 : 0)));
}

Value round_to_integer(Frame& frame, const Value& value, Rounding rounding) {
    if (value.is(Value::Kind::Foreign)) return strong(convert(frame, value, ir::int64));
    if (!value.is_scalar()) frame.expected("a real number", value);
    if (value.is_integral()) {
        return value.weak || value.expr->type == ir::uint64 ? value
                                                            : strong(convert(frame, value, ir::int64));
    }
    if (!value.quotient.empty()) {
        return round_to_integer(frame, number(rounded_quotient(frame, value, rounding), value.weak),
                                rounding);
    }
    if (value.weak && value.is_constant()) {
        const double whole = round_constant(value.expr->real, rounding);
        if (!(std::abs(whole) < 0x1p126))
            frame.fail(problem::constant_range, fmt::to_string(whole), "an integer");
        return weak_integer(static_cast<ir::Integer>(whole));
    }
    const ExprPtr whole = rounding == Rounding::Truncate ? value.expr : round_float(value.expr, rounding);
    return number(ir::cast(ir::int64, whole), is_python_scalar(value));
}

Value round_to_whole(Frame& frame, const Value& value, Rounding rounding) {
    if (!value.is_number()) frame.expected("a real number", value);
    if (value.is_integral()) return value;
    if (value.quotient.empty()) return number(round_float(value.expr, rounding), value.weak);
    // It stays a quotient, so that int(floor(a / b)) is exact too.
    const Value whole = number(rounded_quotient(frame, value, rounding), value.weak);
    Value result = number(ir::cast(value.expr->type, whole.expr), value.weak);
    result.quotient = {whole, weak_integer(1)};
    return result;
}

Value round_to_digits(Frame& frame, const Value& value, const Value& digits) {
    as_index(frame, digits, "the number of digits");
    if (value.is_integral()) {
        const std::int64_t places = as_constant_index(frame, digits, "the number of digits of an integer");
        if (places >= 0) return value;
        const Value unit = arithmetic(frame, "**", weak_integer(10), weak_integer(-ir::Integer{places}));
        return arithmetic(frame, "*",
                          round_to_integer(frame, arithmetic(frame, "/", value, unit), Rounding::Nearest),
                          unit);
    }
    if (value.weak && value.is_constant() && digits.is_constant() && digits.expr->integer >= 0) {
        const int places = static_cast<int>(std::min<ir::Integer>(digits.expr->integer, 400));
        return weak_real(std::strtod(fmt::format("{:.{}f}", value.expr->real, places).c_str(), nullptr));
    }
    if (!value.is_number()) frame.expected("a real number", value);
    const Value ten =
        digits.is_constant() ? weak_real(10) : number(ir::constant(value.expr->type, 10), value.weak);
    const Value scale =
        frame.share(arithmetic(frame, "**", ten, number(convert(frame, digits, ir::int64), true)));
    return arithmetic(frame, "/",
                      round_to_whole(frame, arithmetic(frame, "*", value, scale), Rounding::Nearest), scale);
}

}  // namespace clary::sema
