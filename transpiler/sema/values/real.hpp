// A real number of the kernel, so that formulas in C++ read as formulas.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

struct Real {
    Frame* frame;
    Value value;

    Real apply(std::string_view op, const Real& other) const;
    Real operator+(const Real& other) const { return apply("+", other); }
    Real operator-(const Real& other) const { return apply("-", other); }
    Real operator*(const Real& other) const { return apply("*", other); }
    Real operator/(const Real& other) const { return apply("/", other); }
    Real operator+(double other) const { return *this + like(other); }
    Real operator-(double other) const { return *this - like(other); }
    Real operator*(double other) const { return *this * like(other); }
    Real operator-() const;

    /// A weak constant.
    Real like(double constant) const { return {frame, weak_real(constant)}; }
    Real shared() const { return {frame, frame->share(value)}; }
    /// A function of OpenCL. Its result is cheap to repeat.
    Real call(std::string_view name) const;
    Real call(std::string_view name, const Real& other) const;

    ExprPtr test(std::string_view op, const Real& other) const;
    ExprPtr test(std::string_view op, double other) const { return test(op, like(other)); }
    /// "isnan", "isinf" or "isfinite".
    ExprPtr is(std::string_view kind) const;

    bool is_single() const { return value.expr->type == ir::float32; }
};

/// `a if condition else b`, with both evaluated.
Real pick(const ExprPtr& condition, const Real& a, const Real& b);

/// A complex number whose parts are cheap to repeat.
struct Parts {
    Real x;
    Real y;
};
Parts split(Frame& frame, const Value& value);
Value joined(const Parts& parts);

}  // namespace clary::sema
