#include "transpiler/sema/values/operators.hpp"

#include <algorithm>
#include <cmath>

#include "transpiler/ir/fold.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/complex_functions.hpp"
#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/power.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

constexpr std::pair<std::string_view, Op> operator_rows[] = {
    {"+", Op::Add},          {"-", Op::Subtract}, {"*", Op::Multiply},      {"/", Op::Divide},
    {"//", Op::FloorDivide}, {"%", Op::Modulo},   {"<<", Op::ShiftLeft},    {">>", Op::ShiftRight},
    {"&", Op::BitAnd},       {"|", Op::BitOr},    {"^", Op::BitXor},        {"<", Op::Less},
    {"<=", Op::LessEqual},   {">", Op::Greater},  {">=", Op::GreaterEqual}, {"==", Op::Equal},
    {"!=", Op::NotEqual},
};

Op operator_named(Frame& frame, std::string_view text, const Value& a, const Value& b) {
    for (const auto& [name, op] : operator_rows) {
        if (name == text) return op;
    }
    refuse_operands(frame, text, std::array{a, b});
}

bool both_weak_constants(const Value& a, const Value& b) {
    return a.weak && b.weak && a.is_constant() && b.is_constant();
}

double as_double(const Value& constant) {
    return constant.is_float() ? constant.expr->real : static_cast<double>(constant.expr->integer);
}

/// Python's own answer for two of Python's own numbers. None where Python would raise, which is left to run
/// time.
std::optional<Value> fold_weak(Frame& frame, Op op, const Value& a, const Value& b) {
    if (!both_weak_constants(a, b)) return std::nullopt;
    const auto boolean_or = [&](bool holds, const Value& other) {
        return ir::is_comparison(op) ? strong(ir::truth(holds)) : other;
    };
    if (a.is_float() || b.is_float() || op == Op::Divide) {
        if (op >= Op::ShiftLeft && op <= Op::BitXor) return std::nullopt;
        const double result = ir::real_result(op, as_double(a), as_double(b));
        return boolean_or(result != 0, weak_real(result));
    }
    if (const auto result = ir::integer_result(op, a.expr->integer, b.expr->integer)) {
        return boolean_or(*result != 0, weak_integer(*result));
    }
    if (b.expr->integer > 0 || op <= Op::Multiply)
        frame.fail(problem::constant_range, "computed here", "126 bits");
    return std::nullopt;
}

ExprPtr all_lanes(const ExprPtr& mask) {
    return mask->type.lanes == 1 ? mask : ir::named(Op::Call, ir::boolean, "all", {mask});
}

/// Checks `value op 0` in every lane, and gives a value that is cheap to use again.
ExprPtr require(Frame& frame, ExprPtr value, Op op, ir::Fault fault) {
    if (!frame.context.checked) return value;
    value = frame.share(value);
    frame.check(all_lanes(ir::binary(op, value, ir::constant(value->type, 0))), std::move(fault));
    return value;
}

Value result_of(ExprPtr expr, bool weak, const std::optional<Interval>& narrow) {
    Value result = number(std::move(expr), weak);
    if (result.expr->type.bits() >= 32) result.narrow = narrow;
    return result;
}

Value true_divide(Frame& frame, const Value& a, const Value& b) {
    std::optional<Value> result = fold_weak(frame, Op::Divide, a, b);
    if (!result) {
        const auto [type, weak] = common_float_type(frame, "/", std::array{a, b});
        result = number(ir::binary(Op::Divide, convert(frame, a, type), convert(frame, b, type)), weak);
    }
    const auto whole = find_common_type(frame.context, a, b, Widen::Yes);
    if (whole && whole->type.is_integer() && whole->type.lanes == 1) result->quotient = {a, b};
    return *result;
}

Value shift(Frame& frame, std::string_view text, Op op, const Value& a, const Value& b) {
    if (!a.is_integral() || !b.is_integral()) refuse_operands(frame, text, std::array{a, b});
    // The count's sign is no reason to refuse a uint64.
    const bool mixed = b.is_scalar() && !find_common_type(frame.context, a, b, Widen::Yes);
    const Value wide = mixed && b.expr->type == ir::uint64 ? unknown({ir::int64}) : a;
    const auto [common, weak] = common_type(frame, text, std::array{a, mixed ? wide : b}, Widen::Yes);
    const auto [type, bounds] = narrow_result(op, a, b, common);
    Value count = b;
    if (b.expr->type.is_signed()) {
        count.expr = require(frame, b.expr, Op::GreaterEqual,
                             {manifest::FaultKind::Value, {"negative shift count"}, "the shift count"});
    }
    const ExprPtr amount = convert(frame, count, type);
    const bool in_range = ir::is_constant(amount) && amount->integer >= 0 && amount->integer < type.bits();
    return result_of(ir::binary(op, convert(frame, a, type), amount, in_range), weak, bounds);
}

Value tuple_arithmetic(Frame& frame, std::string_view op, const Value& a, const Value& b) {
    Value result = make_sequence({}, a.is_list || b.is_list);
    const auto extend = [&](const Value& more) {
        frame.spend(more.parts.size() * 100 + 100);
        result.parts.insert(result.parts.end(), more.parts.begin(), more.parts.end());
    };
    if (op == "+" && a.kind == b.kind && a.is_list == b.is_list) {
        extend(a);
        extend(b);
    } else if (op == "*" && a.kind != b.kind) {
        const bool first = a.is(Value::Kind::Tuple);
        for (auto left = as_constant_index(frame, first ? b : a, "the repeat count of a tuple"); left > 0;
             --left) {
            extend(first ? a : b);
        }
    } else {
        refuse_operands(frame, op, std::array{a, b});
    }
    return result;
}

/// A comparison of integers that no one type holds: one may be negative, and the other past 2^63.
ExprPtr compare_mixed(Frame& frame, Op op, const Value& a, const Value& b) {
    const auto may_be_negative = [](const Value& value) {
        return value.is_constant() ? value.expr->integer < 0 : value.expr->type.is_signed();
    };
    const bool first = may_be_negative(a);
    const Type wide = (a.is_vector() ? a : b).expr->type.with(Scalar::Int64),
               other = wide.with(Scalar::UInt64);
    const ExprPtr with_sign = frame.share(convert(frame, first ? a : b, wide));
    const ExprPtr without = convert(frame, first ? b : a, other), bits = ir::cast(other, with_sign);
    const ExprPtr negative = ir::binary(Op::Less, with_sign, ir::constant(wide, 0));
    const ExprPtr otherwise = first ? ir::binary(op, bits, without) : ir::binary(op, without, bits);
    const bool holds_if_negative = ir::integer_result(op, first ? -1 : 0, first ? 0 : -1) != 0;
    return holds_if_negative ? ir::either(negative, otherwise) : ir::both(ir::negation(negative), otherwise);
}

ExprPtr compare_tuples(Frame& frame, std::string_view op, const Value& a, const Value& b) {
    const auto size_a = static_cast<ir::Integer>(a.parts.size()),
               size_b = static_cast<ir::Integer>(b.parts.size());
    ExprPtr result = ir::truth(ir::integer_result(operator_named(frame, op, a, b), size_a, size_b) != 0);
    for (std::size_t index = std::min(a.parts.size(), b.parts.size()); index-- > 0;) {
        const Value left = frame.share(a.parts[index]), right = frame.share(b.parts[index]);
        const ExprPtr equal = truth_of(frame, compare(frame, "==", left, right));
        if (result->size > 32) result = frame.share(result);
        result = op == "=="   ? ir::both(equal, result)
                 : op == "!=" ? ir::either(ir::negation(equal), result)
                              : ir::select(equal, result, truth_of(frame, compare(frame, op, left, right)));
    }
    return result;
}

ExprPtr membership(Frame& frame, const Value& item, const Value& container) {
    const Value shared = frame.share(item);
    const auto holds = [&](std::string_view op, const Value& a, const Value& b) {
        return truth_of(frame, compare(frame, op, a, b));
    };
    if (container.is(Value::Kind::Range) && item.is_integral()) {
        const Value range = frame.share(container);
        const Value &start = range.parts[0], &stop = range.parts[1], &step = range.parts[2];
        const ExprPtr inside = ir::select(holds(">", step, weak_integer(0)),
                                          ir::both(holds("<=", start, shared), holds("<", shared, stop)),
                                          ir::both(holds("<", stop, shared), holds("<=", shared, start)));
        const Value rest = arithmetic(frame, "%", arithmetic(frame, "-", shared, start), step);
        return ir::is_value(step.expr, 1) ? inside : ir::both(inside, holds("==", rest, weak_integer(0)));
    }
    if (container.is(Value::Kind::Text) && item.is(Value::Kind::Text))
        return ir::truth(container.text.find(item.text) != std::string::npos);
    if (!container.is(Value::Kind::Tuple))
        frame.expected("a tuple, a list, an array or a range after 'in'", container, "Use a loop.");
    ExprPtr found = ir::truth(false);
    for (const Value& part : container.parts) {
        found = ir::either(found->size > 64 ? frame.share(found) : found, holds("==", shared, part));
    }
    return found;
}

bool is_static(const Value& value) {
    return value.is(Value::Kind::None) || value.is(Value::Kind::Text) || value.is(Value::Kind::Type) ||
           (value.is(Value::Kind::Builtin) && !value.text.starts_with("unusable.")) ||
           value.is(Value::Kind::Function) || value.is(Value::Kind::Class);
}

}  // namespace

Value arithmetic(Frame& frame, std::string_view text, const Value& a, const Value& b) {
    const auto either_is = [&](Value::Kind kind) { return a.is(kind) || b.is(kind); };
    if (either_is(Value::Kind::Pointer)) return pointer_arithmetic(frame, text, a, b);
    if (either_is(Value::Kind::Tuple)) return tuple_arithmetic(frame, text, a, b);
    if (either_is(Value::Kind::Complex)) return complex_arithmetic(frame, text, a, b);
    if (text == "+" && a.is(Value::Kind::Text) && b.is(Value::Kind::Text)) {
        frame.spend(a.text.size() + b.text.size());
        return text_value(a.text + b.text);
    }
    if (text == "**") return power(frame, a, b);
    if (text == "@" && a.is_vector() && b.is_vector()) {
        const ExprPtr products = frame.share(arithmetic(frame, "*", a, b).expr);
        ExprPtr sum = ir::lane(products, 0);
        for (int index = 1; index < products->type.lanes; ++index)
            sum = ir::add(sum, ir::lane(products, index));
        return strong(sum);
    }
    const Op op = operator_named(frame, text, a, b);
    if (op == Op::Divide) return true_divide(frame, a, b);
    if (const std::optional<Value> folded = fold_weak(frame, op, a, b)) return *folded;
    if (op == Op::ShiftLeft || op == Op::ShiftRight) return shift(frame, text, op, a, b);

    const bool bitwise = op >= Op::BitAnd;
    if (bitwise && a.is_number() && b.is_number() && a.expr->type.is_bool() && b.expr->type.is_bool()) {
        const Type type = common_type(frame, text, std::array{a, b}, Widen::No).type;
        const Op logical = op == Op::BitAnd ? Op::And : op == Op::BitOr ? Op::Or : Op::NotEqual;
        return strong(ir::binary(logical, convert(frame, a, type), convert(frame, b, type)));
    }
    const auto [common, weak] = common_type(frame, text, std::array{a, b}, Widen::Yes);
    const auto [type, bounds] = narrow_result(op, a, b, common);
    if (bitwise && type.is_float()) refuse_operands(frame, text, std::array{a, b});
    ExprPtr right = convert(frame, b, type);
    if ((op == Op::FloorDivide || op == Op::Modulo) && type.is_integer()) {
        right = require(
            frame, right, Op::NotEqual,
            {manifest::FaultKind::ZeroDivision, {"integer division or modulo by zero"}, "the divisor"});
    }
    return result_of(ir::binary(op, convert(frame, a, type), right), weak, bounds);
}

Value unary_operation(Frame& frame, std::string_view op, const Value& operand) {
    if (op == "not") return strong(ir::negation(truth_of(frame, operand)));
    if (operand.is(Value::Kind::Complex) && op != "~") {
        return compound(Value::Kind::Complex, {unary_operation(frame, op, operand.parts[0]),
                                               unary_operation(frame, op, operand.parts[1])});
    }
    if (op == "~" && operand.is_number() && operand.expr->type.is_bool()) {
        if (operand.is_vector()) return strong(ir::negation(operand.expr));
        frame.expected("an integer after ~", operand,
                       "Python and NumPy disagree on ~ of a bool. Use 'not', or ~int(x).");
    }
    if (op == "~" && !operand.is_integral()) refuse_operands(frame, op, {&operand, 1});
    Value result;
    if (operand.weak && operand.is_constant()) {
        const ir::Expr& value = *operand.expr;
        if (op == "+") return operand;
        result = operand.is_float() ? weak_real(-value.real)
                                    : weak_integer(op == "-" ? -value.integer : ~value.integer);
    } else {
        const auto [common, weak] = common_type(frame, op, {&operand, 1}, Widen::Yes);
        const auto [type, bounds] = narrow_result(op == "+" ? Op::Add : Op::Subtract,
                                                  weak_integer(op == "~" ? -1 : 0), operand, common);
        result = result_of(convert(frame, operand, type), weak, bounds);
        if (op != "+") result.expr = ir::unary(op == "-" ? Op::Negate : Op::BitNot, result.expr);
    }
    return result;
}

Value compare(Frame& frame, std::string_view text, const Value& a, const Value& b) {
    if (text == "in") return strong(membership(frame, a, b));
    if (text == "not in" || text == "is not") {
        return strong(ir::negation(compare(frame, text == "not in" ? "in" : "is", a, b).expr));
    }
    const bool equality = text == "==" || text == "!=";
    if ((text == "is" || equality) && (is_static(a) || is_static(b))) {
        return strong(ir::truth(same_value(a, b) == (text != "!=")));
    }
    const bool is_member = a.is(Value::Kind::Instance) && a.of_class->kind == syntax::Class::Kind::Enum;
    if ((equality || (text == "is" && is_member)) &&
        (a.is(Value::Kind::Instance) || b.is(Value::Kind::Instance))) {
        if (a.of_class != b.of_class) return strong(ir::truth(text == "!="));
        return strong(compare_tuples(frame, text == "is" ? "==" : text, a, b));
    }
    if (equality && a.is(Value::Kind::Tuple) && a.kind == b.kind && a.is_list != b.is_list)
        return strong(ir::truth(text == "!="));
    if (text == "is") {
        const auto is_bool = [](const Value& value) {
            return value.is_scalar() && value.expr->type.is_bool();
        };
        if (is_bool(a) && is_bool(b) && a.is_constant() && b.is_constant()) return compare(frame, "==", a, b);
        // Members of an IntEnum are integers here, and Python keeps one object for each.
        if (a.is_integral() && b.is_integral() && !is_bool(a) && !is_bool(b) && frame.names_int_enum())
            return compare(frame, "==", a, b);
        frame.fail(problem::unsupported, "'is' between numbers or arrays", "Use ==.");
    }
    if (a.is(Value::Kind::Tuple) && b.is(Value::Kind::Tuple))
        return strong(compare_tuples(frame, text, a, b));
    if (a.is(Value::Kind::Pointer) && b.is(Value::Kind::Pointer)) {
        return compare(frame, text, pointer_arithmetic(frame, "-", a, b), weak_integer(0));
    }
    if (equality && (a.is(Value::Kind::Complex) || b.is(Value::Kind::Complex))) {
        return strong(compare_tuples(frame, text, as_complex(frame, a), as_complex(frame, b)));
    }
    const Op op = operator_named(frame, text, a, b);
    if (const std::optional<Value> folded = fold_weak(frame, op, a, b)) return *folded;
    if (a.is_integral() && b.is_integral() &&
        (a.is_scalar() || b.is_scalar() || a.expr->type.lanes == b.expr->type.lanes)) {
        // A weak integer known only at launch may be negative.
        const auto honest = [](const Value& value) {
            return value.is_constant() ? value : strong(value.expr);
        };
        if (const auto common = find_common_type(frame.context, honest(a), honest(b), Widen::No)) {
            return strong(ir::binary(op, convert(frame, a, common->type), convert(frame, b, common->type)));
        }
        const auto is_large = [](const Value& value) {
            return value.is_constant() && !holds(ir::int64, value.expr->integer) &&
                   !holds(ir::uint64, value.expr->integer);
        };
        if (!is_large(a) && !is_large(b)) return strong(compare_mixed(frame, op, a, b));
        return strong(ir::truth(ir::integer_result(op, is_large(a) ? a.expr->integer / 2 : 0,
                                                   is_large(b) ? b.expr->integer / 2 : 0) != 0));
    }
    const Type type = common_type(frame, text, std::array{a, b}, Widen::No).type;
    note_comparison(frame, a, b, type);
    return strong(ir::binary(op, convert(frame, a, type), convert(frame, b, type)));
}

Value extreme(Frame& frame, Op op, const Value& a, const Value& b) {
    if (const std::optional<Value> folded = fold_weak(frame, op, a, b)) {
        if (a.is_float() == b.is_float()) return *folded;
        return ir::real_result(op == Op::Minimum ? Op::Less : Op::Greater, as_double(b), as_double(a)) != 0
                   ? b
                   : a;
    }
    const auto [type, weak] =
        common_type(frame, op == Op::Minimum ? "min" : "max", std::array{a, b}, Widen::No);
    if (type.is_bool()) op = op == Op::Minimum ? Op::And : Op::Or;
    return result_of(ir::binary(op, convert(frame, a, type), convert(frame, b, type)), weak,
                     narrow_result(op, a, b, type).bounds);
}

Value propagating_extreme(Frame& frame, Op op, const Value& a, const Value& b) {
    if (!b.is_float() || (b.is_constant() && !std::isnan(b.expr->real))) return extreme(frame, op, a, b);
    const Value second = frame.share(b), plain = extreme(frame, op, a, second);
    const ExprPtr other = convert(frame, second, plain.expr->type);
    return number(ir::select(ir::binary(Op::NotEqual, other, other), other, plain.expr), plain.weak);
}

Value absolute(Frame& frame, const Value& value) {
    if (value.is(Value::Kind::Complex)) return complex_function(frame, "abs", value);
    if (value.weak && value.is_constant()) {
        if (value.is_float()) return weak_real(std::abs(value.expr->real));
        return weak_integer(std::max(value.expr->integer, -value.expr->integer));
    }
    const auto [common, weak] = common_type(frame, "abs", {&value, 1}, Widen::Yes);
    std::optional<Interval> bounds = narrow_bounds(value);
    if (bounds) bounds = Interval{0, std::min(std::max(bounds->high, -bounds->low), highest(ir::int64))};
    const Type type = bounds && !holds(common, bounds->high) ? ir::int64 : common;
    const ExprPtr operand = convert(frame, value, type);
    if (type.is_float()) return number(ir::named(Op::Map, type, "fabs", {operand}), weak);
    if (type.is_unsigned()) return strong(operand);
    if (ir::is_constant(operand))
        return result_of(operand->integer < 0 ? ir::unary(Op::Negate, operand) : operand, false, bounds);
    return result_of(ir::cast(type, ir::absolute(operand)), weak, bounds);
}

}  // namespace clary::sema
