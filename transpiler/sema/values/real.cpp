#include "transpiler/sema/values/real.hpp"

#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/maths.hpp"
#include "transpiler/sema/values/operators.hpp"

namespace clary::sema {

Real Real::apply(std::string_view op, const Real& other) const {
    return {frame, arithmetic(*frame, op, value, other.value)};
}

Real Real::operator-() const {
    return {frame, unary_operation(*frame, "-", value)};
}

Real Real::call(std::string_view name) const {
    return Real{frame, maths_function(*frame, name, {value})}.shared();
}

Real Real::call(std::string_view name, const Real& other) const {
    return Real{frame, maths_function(*frame, name, {value, other.value})}.shared();
}

ExprPtr Real::test(std::string_view op, const Real& other) const {
    return frame->share(compare(*frame, op, value, other.value).expr);
}

ExprPtr Real::is(std::string_view kind) const {
    // Comparisons, so that a constant's answer is a constant.
    return kind == "isnan" ? test("!=", *this) : call("fabs").test(kind == "isinf" ? "==" : "<", HUGE_VAL);
}

Real pick(const ExprPtr& condition, const Real& a, const Real& b) {
    if (ir::is_constant(condition)) return (condition->integer != 0 ? a : b).shared();
    Frame& frame = *a.frame;
    Typed common = common_type(frame, "complex", std::array{a.value, b.value}, Widen::No);
    const ExprPtr chosen =
        ir::select(condition, convert(frame, a.value, common.type), convert(frame, b.value, common.type));
    return Real{&frame, number(chosen, common.weak)}.shared();
}

Parts split(Frame& frame, const Value& value) {
    const Value shared = frame.share(as_complex(frame, value), "z");
    return {{&frame, shared.parts[0]}, {&frame, shared.parts[1]}};
}

Value joined(const Parts& parts) {
    return make_complex(*parts.x.frame, parts.x.value, parts.y.value);
}

}  // namespace clary::sema
