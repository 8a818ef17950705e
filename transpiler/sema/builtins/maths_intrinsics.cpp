// The functions of math, cmath, NumPy and OpenCL that are made of other operations.
#include <cmath>
#include <limits>

#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/complex_functions.hpp"
#include "transpiler/sema/values/maths.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/rounding.hpp"
#include "transpiler/sema/values/slopes.hpp"

namespace clary::sema {
namespace {

template <Rounding rounding>
Value to_integer(Frame& frame, const Call& call) {
    return round_to_integer(frame, call.args[0], rounding);
}

template <Rounding rounding>
Value to_whole(Frame& frame, const Call& call) {
    if (call.args.size() == 2) return round_to_digits(frame, call.args[0], call.args[1]);
    return round_to_whole(frame, call.args[0], rounding);
}

/// OpenCL's, which give floats for integers too.
template <Rounding rounding>
Value to_whole_float(Frame& frame, const Call& call) {
    const Value whole = round_to_whole(frame, call.args[0], rounding);
    return whole.is_float() ? whole : convert(frame, whole, common_float_type(frame, call.name, call.args));
}

Value logarithm(Frame& frame, const Call& call) {
    const Value natural = maths_function(frame, "log", {call.args[0]});
    return call.args.size() == 1
               ? natural
               : arithmetic(frame, "/", natural, maths_function(frame, "log", {call.args[1]}));
}

Value norm(Frame& frame, const std::vector<Value>& sides) {
    Value length = maths_function(frame, "fabs", {sides.empty() ? weak_real(0) : sides[0]});
    for (std::size_t index = 1; index < sides.size(); ++index) {
        length = maths_function(frame, "hypot", {index == 1 ? sides[0] : frame.share(length), sides[index]});
    }
    return length;
}

Value point_distance(Frame& frame, const Call& call) {
    std::vector<Value> sides = items_of(frame, call.args[0], "the point");
    const std::vector<Value> other = items_of(frame, call.args[1], "the point");
    if (sides.size() != other.size())
        frame.fail(problem::bad_call, call.name, "takes two points of one length");
    for (std::size_t index = 0; index < sides.size(); ++index)
        sides[index] = arithmetic(frame, "-", sides[index], other[index]);
    return norm(frame, sides);
}

Value clip(Frame& frame, const Call& call) {
    Value value = call.args[0];
    if (!call.args[1].is(Value::Kind::None))
        value = propagating_extreme(frame, Op::Maximum, value, call.args[1]);
    return !call.has(2) ? value : propagating_extreme(frame, Op::Minimum, value, call.args[2]);
}

Value clamp(Frame& frame, const Call& call) {
    const std::vector<Value>& args = call.args;
    if (common_type(frame, call.name, args, Widen::No).type.is_float()) {
        return maths_function(frame, "fmin", {maths_function(frame, "fmax", {args[0], args[1]}), args[2]});
    }
    return extreme(frame, Op::Minimum, extreme(frame, Op::Maximum, args[0], args[1]), args[2]);
}

Value numpy_sign(Frame& frame, const Call& call) {
    const Value value = frame.share(call.args[0]);
    const auto [type, weak] = common_type(frame, call.name, call.args, Widen::Yes);
    const ExprPtr x = convert(frame, value, type), zero = ir::constant(type, 0);
    const ExprPtr below =
        type.is_unsigned() ? x : ir::select(ir::binary(Op::Less, x, zero), ir::constant(type, -1), x);
    return with_slopes(
        frame, number(ir::select(ir::binary(Op::Greater, x, zero), ir::constant(type, 1), below), weak), {});
}

Value where(Frame& frame, const Call& call) {
    const std::vector<Value>& args = call.args;
    if (!args[0].is_vector()) {
        return choose(
            frame, truth_of(frame, args[0]), [&] { return args[1]; }, [&] { return args[2]; }, "the result");
    }
    const Type mask = args[0].expr->type.with(Scalar::Bool),
               type = mask.with(
                   common_type(frame, call.name, std::span(args).subspan(1), Widen::No).type.scalar);
    return strong(ir::select(convert(frame, args[0], mask), convert(frame, args[1], type),
                             convert(frame, args[2], type)));
}

/// A support function of integers that is undefined for negative ones.
Value integer_function(Frame& frame, const Call& call) {
    const bool combines = call.name == "gcd" || call.name == "lcm";
    ir::Exprs operands;
    for (const Value& arg : call.args) {
        operands.push_back(frame.share(as_int64(frame, arg, call.name + "()")));
        if (combines) continue;
        frame.check(ir::binary(Op::GreaterEqual, operands.back(), ir::index_constant(0)),
                    {manifest::FaultKind::Value,
                     {call.name + "() is not defined for negative values"},
                     "the argument's sign"});
    }
    if (!combines) return strong(ir::named(Op::Support, ir::int64, call.name, operands));
    ExprPtr result = ir::index_constant(call.name == "gcd" ? 0 : 1);
    for (const ExprPtr& operand : operands)
        result = ir::named(Op::Support, ir::int64, call.name, {frame.share(result), operand});
    return strong(result);
}

Value c_remainder(Frame& frame, const Call& call) {
    if (!call.args[0].is_integral() || !call.args[1].is_integral())
        return maths_function(frame, "fmod", call.args);
    const Value a = frame.share(call.args[0]), b = frame.share(call.args[1]);
    const Value whole = round_to_integer(frame, arithmetic(frame, "/", a, b), Rounding::Truncate);
    return convert(frame, arithmetic(frame, "-", a, arithmetic(frame, "*", whole, b)),
                   common_type(frame, call.name, call.args, Widen::Yes));
}

/// frexp and the others with two results: a tuple, or as in C, the second goes through a pointer.
Value two_results(Frame& frame, const Call& call) {
    const std::size_t inputs = call.name == "remquo" ? 2 : 1;
    const auto [type, weak] = common_float_type(frame, call.name, std::span(call.args).first(inputs));
    ir::Exprs operands;
    for (std::size_t index = 0; index < inputs; ++index)
        operands.push_back(frame.share(convert(frame, call.args[index], type)));
    const bool counts = call.name == "frexp" || call.name == "remquo" || call.name == "lgamma_r";
    const Value first = number(ir::named(Op::Support, type, call.name + "_value", operands), weak);
    const Value second = number(
        ir::named(Op::Support, counts ? type.with(Scalar::Int32) : type, call.name + "_extra", operands),
        weak && !counts);
    if (call.args.size() == inputs) return compound(Value::Kind::Tuple, {first, second});
    if (!call.args.back().is(Value::Kind::Pointer))
        frame.expected("a pointer", call.args.back(), "Use ADDR(x), or leave it out to get a tuple.");
    Value kept = frame.freeze(first);
    write_through(frame, call.args.back(), weak_integer(0), second, "the pointer");
    return kept;
}

Value given_or(const Call& call, std::size_t position, double otherwise) {
    const bool is_given = position < call.args.size() && !call.args[position].is(Value::Kind::None);
    return is_given ? call.args[position] : weak_real(otherwise);
}

Value is_infinite(Frame& frame, const Call& call) {
    return compare(frame, "==", call.args[0], weak_real(call.name == "isposinf" ? HUGE_VAL : -HUGE_VAL));
}

Value nan_to_number(Frame& frame, const Call& call) {
    if (call.args[0].is_integral()) return call.args[0];
    const Value value = frame.share(call.args[0]);
    const auto [type, weak] = common_float_type(frame, call.name, {&value, 1});
    const double largest =
        type.bits() == 32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    const ExprPtr x = convert(frame, value, type);
    const auto replace = [&](Op op, const ExprPtr& special, const Value& with, const ExprPtr& otherwise) {
        return ir::select(ir::binary(op, x, special), convert(frame, with, x->type), otherwise);
    };
    ExprPtr result = replace(Op::Equal, ir::real_constant(type, -HUGE_VAL), given_or(call, 4, -largest), x);
    result = replace(Op::Equal, ir::real_constant(type, HUGE_VAL), given_or(call, 3, largest), result);
    return number(replace(Op::NotEqual, x, given_or(call, 2, 0), result), weak);
}

template <bool as_numpy>
Value is_close(Frame& frame, const Call& call) {
    const Value a = frame.share(call.args[0]), b = frame.share(call.args[1]);
    const Value relative = given_or(call, 2, as_numpy ? 1e-5 : 1e-9),
                least = given_or(call, 3, as_numpy ? 1e-8 : 0);
    Value size = absolute(frame, b);
    if (!as_numpy) size = extreme(frame, Op::Maximum, absolute(frame, a), size);
    size = arithmetic(frame, "*", relative, size);
    const Value gap = frame.share(absolute(frame, arithmetic(frame, "-", a, b)));
    const Value near =
        compare(frame, "<=", gap,
                as_numpy ? arithmetic(frame, "+", least, size) : extreme(frame, Op::Maximum, size, least));
    const ExprPtr finite = truth_of(frame, maths_function(frame, "isfinite", {gap}));
    return strong(
        ir::either(truth_of(frame, compare(frame, "==", a, b)), ir::both(finite, truth_of(frame, near))));
}

Value complex_call(Frame& frame, const Call& call) {
    const bool conjugates = call.name.starts_with("conj");
    if (conjugates && call.args[0].is_number()) return call.args[0];
    const Value result = complex_function(frame,
                                          conjugates             ? "conjugate"
                                          : call.name == "angle" ? "phase"
                                                                 : call.name,
                                          call.args[0]);
    return call.args.size() == 1
               ? result
               : arithmetic(frame, "/", result, complex_function(frame, "log", call.args[1]));
}

constexpr Intrinsic maths_rows[] = {
    {"m:trunc", 1, 1, to_integer<Rounding::Truncate>},
    {"m:floor", 1, 1, to_integer<Rounding::Floor>},
    {"m:ceil", 1, 1, to_integer<Rounding::Ceiling>},
    {"n:trunc n:fix", 1, 1, to_whole<Rounding::Truncate>},
    {"n:floor", 1, 1, to_whole<Rounding::Floor>},
    {"n:ceil", 1, 1, to_whole<Rounding::Ceiling>},
    {"n:round n:around .:round", 1, 2, to_whole<Rounding::Nearest>, "a decimals"},
    {"c:trunc", 1, 1, to_whole_float<Rounding::Truncate>},
    {"c:floor", 1, 1, to_whole_float<Rounding::Floor>},
    {"c:ceil", 1, 1, to_whole_float<Rounding::Ceiling>},
    {"m:log", 1, 2, logarithm},
    {"m:hypot", 0, any_number, [](Frame& frame, const Call& call) { return norm(frame, call.args); }},
    {"m:dist", 2, 2, point_distance},
    {"n:minimum", 2, 2,
     [](Frame& frame, const Call& call) {
         return propagating_extreme(frame, Op::Minimum, call.args[0], call.args[1]);
     }},
    {"n:maximum", 2, 2,
     [](Frame& frame, const Call& call) {
         return propagating_extreme(frame, Op::Maximum, call.args[0], call.args[1]);
     }},
    {"n:clip", 2, 3, clip, "a a_min a_max"},
    {".:clip", 2, 3, clip, "a min max"},
    {"c:clamp", 3, 3, clamp},
    {"n:sign", 1, 1, numpy_sign},
    {"n:where", 3, 3, where},
    {"n:square", 1, 1,
     [](Frame& frame, const Call& call) { return arithmetic(frame, "**", call.args[0], weak_integer(2)); }},
    {"n:reciprocal", 1, 1,
     [](Frame& frame, const Call& call) {
         if (call.args[0].is_integral()) frame.expected("a float", call.args[0], "Write 1 / x.");
         return arithmetic(frame, "/", weak_integer(1), call.args[0]);
     }},
    {"n:fmod", 2, 2, c_remainder},
    {"m:gcd m:lcm n:gcd n:lcm", 0, any_number, integer_function},
    {"m:isqrt m:factorial", 1, 1, integer_function},
    {"m:comb m:perm", 2, 2, integer_function},
    {"m:frexp m:modf n:frexp n:modf c:frexp c:modf c:fract c:sincos c:lgamma_r", 1, 2, two_results},
    {"c:remquo", 2, 3, two_results},
    {"m:isclose z:isclose", 2, 4, is_close<false>, "a b rel_tol abs_tol"},
    {"n:isclose", 2, 4, is_close<true>, "a b rtol atol"},
    {"n:isposinf n:isneginf", 1, 1, is_infinite},
    {"n:nan_to_num", 1, 5, nan_to_number, "x copy nan posinf neginf"},
    {"z:exp z:log10 z:sqrt z:sin z:cos z:tan z:sinh z:cosh z:tanh z:phase z:polar z:isnan z:isinf z:isfinite "
     "z:asin z:acos z:atan z:asinh z:acosh z:atanh n:angle "
     "n:conjugate n:conj .:conjugate .:conj",
     1, 1, complex_call},
    {"z:log", 1, 2, complex_call},
    {"z:rect", 2, 2,
     [](Frame& frame, const Call& call) { return from_polar(frame, call.args[0], call.args[1]); }},
};

}  // namespace

std::span<const Intrinsic> maths_intrinsics() {
    return maths_rows;
}

}  // namespace clary::sema
