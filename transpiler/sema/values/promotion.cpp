#include "transpiler/sema/values/promotion.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>

#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/rounding.hpp"

namespace clary::sema {
namespace {

Type scalar_type_of(const Value& value, Widen widen) {
    const Type& type = value.expr->type;
    const bool widens = widen == Widen::Yes && (type.is_bool() || (type.lanes == 1 && type.bits() < 32));
    return widens ? ir::int32 : type.with_lanes(1);
}

std::optional<Type> common_integer(const Type& a, const Type& b) {
    if (a.is_bool() || b.is_bool()) return a.is_bool() ? b : a;
    if (a.is_signed() == b.is_signed()) return a.bits() >= b.bits() ? a : b;
    const Type &with_sign = a.is_signed() ? a : b, &without = a.is_signed() ? b : a;
    if (without.bits() == 64) return std::nullopt;
    return with_sign.with(ir::integer_scalar(std::max(with_sign.bits(), 2 * without.bits()), true));
}

/// The type of a strong integer with a weak one.
std::optional<Type> with_weak_integer(const Type& type, const Value& weak, bool is_vector) {
    if (!weak.is_constant()) return type.is_integer() && (type.bits() == 64 || is_vector) ? type : ir::int64;
    const ir::Integer value = weak.expr->integer;
    if (type.is_integer() && holds(type, value)) return type;
    if (holds(ir::int64, value)) return common_integer(type, ir::int64);
    return holds(ir::uint64, value) ? common_integer(type, ir::uint64) : std::nullopt;
}

bool is_nonnegative(const Value& value) {
    const std::optional<Interval> bounds = narrow_bounds(value);
    return bounds && bounds->low >= 0;
}

std::optional<Typed> common_scalar(const Context& context, const Value& a, const Value& b, Widen widen) {
    if (a.weak && !b.weak) return common_scalar(context, b, a, widen);
    const Type left = scalar_type_of(a, widen), right = scalar_type_of(b, widen);
    if (a.weak) {
        if (left.is_float() || right.is_float()) return Typed{context.weak_float, true};
        const bool fits = holds(ir::int64, a.expr->integer) && holds(ir::int64, b.expr->integer);
        if (fits) return Typed{ir::int64, true};
        return holds(ir::uint64, a.expr->integer) && holds(ir::uint64, b.expr->integer)
                   ? std::optional(Typed{ir::uint64})
                   : std::nullopt;
    }
    if (left.is_float())
        return Typed{!b.weak && right.is_float() && right.bits() > left.bits() ? right : left};
    if (right.is_float()) return Typed{b.weak ? context.real : right};
    if ((left == ir::uint64 && is_nonnegative(b)) || (right == ir::uint64 && is_nonnegative(a)))
        return Typed{ir::uint64};
    const auto type = b.weak ? with_weak_integer(left, b, a.is_vector()) : common_integer(left, right);
    return type ? std::optional(Typed{*type}) : std::nullopt;
}

ExprPtr convert_foreign(Frame& frame, const Value& value, const Type& type) {
    if (!value.call) return ir::cast(type, ir::named(Op::Symbol, type, value.text));
    ir::Statement& call = value.call->front();
    if (call.targets.empty()) call.targets = {ir::variable(value.text + "_result", type, true)};
    return convert(frame, strong(ir::read(call.target())), type);
}

}  // namespace

Typed with_python_precision(const Typed& typed, std::span<const Value> operands) {
    const auto is_literal = [](const Value& value) {
        return value.is_constant() && (value.weak || value.expr->type == ir::boolean);
    };
    const auto is_python = [&](const Value& value) { return is_literal(value) || is_python_scalar(value); };
    const bool in_double = typed.type.is_float() && std::ranges::all_of(operands, is_python) &&
                           !std::ranges::all_of(operands, is_literal);
    return in_double ? Typed{ir::float64, true} : typed;
}

std::optional<Typed> find_common_type(const Context& context, const Value& a, const Value& b, Widen widen) {
    if (!a.is_number() || !b.is_number()) return std::nullopt;
    const int lanes_a = a.expr->type.lanes, lanes_b = b.expr->type.lanes;
    if (lanes_a != lanes_b && lanes_a != 1 && lanes_b != 1) return std::nullopt;
    std::optional<Typed> common = lanes_a == lanes_b ? common_scalar(context, a, b, widen)
                                                     : common_scalar(context, as_word(a), as_word(b), widen);
    if (common) common->type.lanes = std::max(lanes_a, lanes_b);
    return common;
}

void refuse_operands(Frame& frame, std::string_view operation, std::span<const Value> operands) {
    std::vector<std::string> names;
    for (const Value& operand : operands) {
        if (operand.is(Value::Kind::Foreign) || operand.is_array()) {
            frame.expected("a number", operand);
        }
        names.push_back(describe(operand));
    }
    frame.fail(problem::bad_operands, operation, fmt::to_string(fmt::join(names, " and ")));
}

Typed common_type(Frame& frame, std::string_view operation, std::span<const Value> operands, Widen widen) {
    // Start from a strong operand, so that each weak constant meets a real type.
    const auto first =
        std::find_if(operands.begin(), operands.end(), [](const Value& value) { return !value.weak; });
    const Value& start = first == operands.end() ? operands.front() : *first;
    Value so_far = start;
    Typed common;
    for (const Value& operand : operands) {
        if (operands.size() > 1 && &operand == &start) continue;
        const std::optional<Typed> found = find_common_type(frame.context, so_far, operand, widen);
        if (!found && so_far.is_integral() && operand.is_integral() &&
            (so_far.is_scalar() || operand.is_scalar())) {
            if (operand.is_constant() && !holds(ir::int64, operand.expr->integer)) concrete(frame, operand);
            const auto name = [](const Value& value) {
                return value.weak && value.is_constant() ? fmt::to_string(value.expr->integer)
                                                         : describe(value);
            };
            frame.fail(problem::mixed_signs, name(so_far), name(operand));
        }
        if (!found) refuse_operands(frame, operation, operands);
        common = *found;
        so_far = unknown(common);
    }
    return with_python_precision(common, operands);
}

Typed common_float_type(Frame& frame, std::string_view operation, std::span<const Value> operands) {
    // Integers count only for their lanes and their strength, so that mixed signs are no obstacle.
    std::vector<Value> stand_ins(operands.begin(), operands.end());
    for (Value& operand : stand_ins) {
        if (!operand.is_number()) refuse_operands(frame, operation, operands);
        if (operand.is_integral()) operand = unknown({operand.expr->type.with(Scalar::Int64), operand.weak});
    }
    Typed common = common_type(frame, operation, stand_ins, Widen::No);
    if (!common.type.is_float())
        common.type.scalar = (common.weak ? frame.context.weak_float : frame.context.real).scalar;
    return with_python_precision(common, operands);
}

Value unknown(const Typed& typed, bool from_arguments) {
    return number(ir::make({.op = Op::Symbol, .from_arguments = from_arguments, .type = typed.type}),
                  typed.weak);
}

Value as_accumulator(const Value& value) {
    const bool is_weak_integer = value.weak && value.is_constant() && value.is_integral();
    return is_weak_integer && holds(ir::int64, value.expr->integer) ? unknown({ir::int64, true}) : value;
}

ExprPtr convert(Frame& frame, const Value& value, const Type& type) {
    if (value.is(Value::Kind::Foreign)) return convert_foreign(frame, value, type);
    if (type.is_bool() && type.lanes == 1 && value.is(Value::Kind::Complex)) return truth_of(frame, value);
    if (value.is(Value::Kind::Tuple) && type.is_vector() && std::ssize(value.parts) == type.lanes) {
        ir::Exprs parts;
        for (const Value& part : value.parts) parts.push_back(convert(frame, part, type.with_lanes(1)));
        return ir::construct(type, std::move(parts));
    }
    if (value.is(Value::Kind::Number) && value.expr->type.is_pointer()) return ir::cast(type, value.expr);
    if (!value.is_number() || (value.is_vector() && value.expr->type.lanes != type.lanes)) {
        frame.expected(ir::describe(type), value,
                       value.is(Value::Kind::Complex) ? "Take its .real, its .imag or its abs()." : "");
    }
    ExprPtr expr = value.expr;
    const Type from = expr->type;
    if (value.is_constant() && from.is_integer() && type.is_integer()) {
        if (!holds(ir::int64, expr->integer) && !holds(ir::uint64, expr->integer)) {
            frame.fail(problem::constant_range, fmt::to_string(expr->integer), "64 bits");
        }
        return ir::constant(type, wrapped(type, expr->integer));
    }
    if (value.weak && !value.is_constant() && from.is_float() && type.is_float() &&
        type.bits() > from.bits()) {
        frame.context.weak_float_too_narrow = true;
    }
    if (type.is_bool() && !from.is_bool()) {
        expr = ir::binary(Op::NotEqual, expr, ir::constant(from, 0));
    } else if (type.is_integer() && !value.quotient.empty()) {
        expr = rounded_quotient(frame, value, Rounding::Truncate);
    } else if (type.is_integer() && from.is_float() && (type.bits() < 32 || type.scalar == Scalar::UInt32)) {
        // Through a wider signed type, so that negative and large values wrap as NumPy's do.
        expr = ir::cast(from.with(type.bits() < 32 ? Scalar::Int32 : Scalar::Int64), expr);
    } else if (type.scalar == Scalar::UInt64 && from.is_float() && frame.tuned()) {
        expr = frame.share(expr);
        expr = ir::select(ir::binary(Op::Less, expr, ir::constant(from, 0)),
                          ir::cast(from.with(Scalar::UInt64), ir::cast(from.with(Scalar::Int64), expr)),
                          ir::cast(from.with(Scalar::UInt64), expr));
    }
    return ir::cast(type, expr);
}

Value convert(Frame& frame, const Value& value, const Typed& typed) {
    return number(convert(frame, value, typed.type), typed.weak);
}

ExprPtr concrete(Frame& frame, const Value& value) {
    if (!value.is_number()) frame.expected("a number", value);
    if (value.weak && value.is_float())
        return convert(frame, value, value.is_constant() ? frame.context.real : frame.context.weak_float);
    if (!value.weak || !value.is_constant()) return value.expr;
    return convert(frame, value, value.expr->integer > highest(ir::int64) ? ir::uint64 : ir::int64);
}

Value convert_to_named(Frame& frame, const Value& value, const Type& type) {
    if (type.is_pointer()) return as_pointer(frame, value, type);
    if (type.record) {
        if (!value.is(Value::Kind::Array) || value.rank != 0 || value.type != type)
            frame.expected(ir::describe(type), value);
        return value;
    }
    if (type.is_complex()) return as_complex(frame, value, {part_type(type)});
    if (type.scalar != Scalar::Float16) return strong(convert(frame, value, type));
    if (type.lanes > 1)
        frame.fail(problem::unsupported, "a vector of float16", "Use vload_half and vstore_half.");
    const Type from = value.is_float() && !value.weak ? value.expr->type.with_lanes(1) : ir::float32;
    return strong(ir::named(Op::Support, ir::float32, "round_to_half", {convert(frame, value, from)}));
}

ExprPtr truth_of(Frame& frame, const Value& value) {
    for (const char* method : {"__bool__", "__len__"}) {
        if (value.of_class == nullptr) break;
        if (const auto answer = frame.context.callbacks.call_method(frame, value, method, {}))
            return truth_of(frame, *answer);
    }
    switch (value.kind) {
        case Value::Kind::None: return ir::truth(false);
        case Value::Kind::Text: return ir::truth(!value.text.empty());
        case Value::Kind::Tuple: return ir::truth(!value.parts.empty());
        case Value::Kind::Instance:
        case Value::Kind::Class:
        case Value::Kind::Partial:
        case Value::Kind::Function:
        case Value::Kind::Builtin:
        case Value::Kind::Type: return ir::truth(true);
        case Value::Kind::Complex:
            return ir::either(truth_of(frame, value.parts[0]), truth_of(frame, value.parts[1]));
        default: break;
    }
    if (!value.is_scalar())
        frame.expected("a condition", value,
                       value.is_vector() || value.is_array() ? "Use any() or all()." : "");
    if (value.is_constant()) return ir::truth(value.expr->integer != 0 || value.expr->real != 0);
    return convert(frame, value, ir::boolean);
}

ExprPtr as_int64(Frame& frame, const Value& value, std::string_view what) {
    ExprPtr whole = as_index(frame, value, what);
    if (value.expr->type != ir::uint64 || !frame.context.checked) return whole;
    whole = frame.share(whole);
    frame.check(ir::binary(Op::GreaterEqual, whole, ir::index_constant(0)),
                {manifest::FaultKind::Value,
                 {fmt::format("a uint64 of 2**63 or more is too large for {}", what)},
                 fmt::format("the size of the uint64 for {}", what)});
    return whole;
}

ExprPtr as_index(Frame& frame, const Value& value, std::string_view what) {
    if (!value.is_scalar() || value.is_float()) {
        frame.expected(
            fmt::format("an integer for {}", what), value,
            value.is_float() ? "Use // or int()."
            : value.is(Value::Kind::Slice)
                ? "Only arrays, tuples and lists have slices. Annotate a pointer as Array1D[...] instead."
                : "");
    }
    if (value.is_constant() && !holds(ir::int64, value.expr->integer)) {
        frame.fail(problem::constant_range, fmt::to_string(value.expr->integer), "int64");
    }
    return convert(frame, value, ir::int64);
}

std::int64_t as_constant_index(Frame& frame, const Value& value, std::string_view what) {
    const ExprPtr index = as_index(frame, value, what);
    specialise_on(frame, index, Need::Constant);
    if (!ir::is_constant(index)) frame.fail(problem::not_constant, what);
    return static_cast<std::int64_t>(index->integer);
}

}  // namespace clary::sema
