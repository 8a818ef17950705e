#include "transpiler/sema/values/maths.hpp"

#include <algorithm>
#include <bit>

#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

using ir::Rule;

Typed operand_type(Frame& frame, const ir::Builtin& builtin, std::string_view name,
                   std::span<const Value> args) {
    if (builtin.rule < Rule::Integer || builtin.rule > Rule::Same) {
        Typed typed = common_float_type(frame, name, builtin.rule == Rule::FloatInt ? args.first(1) : args);
        if (builtin.rule == Rule::Single) typed = {typed.type.with(Scalar::Float32)};
        const int lanes = typed.type.lanes;
        if ((builtin.rule >= Rule::Measure && lanes > 4) || (name == "cross" && lanes < 3))
            refuse_operands(frame, name, args);
        return typed;
    }
    Type type = common_type(frame, name, args, Widen::No).type;
    if (type.is_float() && builtin.rule != Rule::Same) refuse_operands(frame, name, args);
    if (type.is_bool() || builtin.rule == Rule::Integer32)
        type.scalar = type.is_unsigned() ? Scalar::UInt32 : Scalar::Int32;
    return {type};
}

/// An exponent past 32 bits must not wrap around.
Value within_int32(Frame& frame, const Value& count) {
    const Type& type = count.expr->type;
    if (holds(ir::int32, highest(type))) return count;
    const Value below = extreme(frame, Op::Minimum, count, weak_integer(highest(ir::int32)));
    return type.is_signed() ? extreme(frame, Op::Maximum, below, weak_integer(-highest(ir::int32))) : below;
}

Type result_type(Rule rule, const Type& operands) {
    switch (rule) {
        case Rule::FloatTest: return operands.with(Scalar::Bool);
        case Rule::Exponent: return operands.with(Scalar::Int32);
        case Rule::Difference: return operands.with(ir::integer_scalar(operands.bits(), false));
        case Rule::Measure: return operands.with_lanes(1);
        default: return operands;
    }
}

}  // namespace

Value apply_builtin(Frame& frame, const ir::Builtin& builtin, const std::vector<Value>& args) {
    const bool is_support = builtin.c_name.starts_with('$');
    const std::string name(builtin.c_name.substr(is_support ? 1 : 0));
    const auto [type, weak] = operand_type(frame, builtin, name, args);
    const manifest::HostFunction* on_host = manifest::find_host_function(builtin.c_name);
    if (on_host != nullptr &&
        std::all_of(args.begin(), args.end(), [](const Value& arg) { return arg.is_constant(); })) {
        const Type precision = weak ? ir::float64 : type;
        const auto bits = [&](const Value& arg) {
            return std::bit_cast<std::int64_t>(convert(frame, arg, precision)->real);
        };
        const auto result = std::bit_cast<double>(on_host->apply(bits(args.front()), bits(args.back())));
        return number(ir::real_constant(precision, result), weak);
    }
    note(frame, Role::Operands, unknown({type}));
    ir::Exprs operands;
    for (const Value& arg : args) {
        const bool is_count = builtin.rule == Rule::FloatInt && !operands.empty();
        if (is_count && !arg.is_integral()) refuse_operands(frame, name, args);
        operands.push_back(is_count ? convert(frame, within_int32(frame, arg), type.with(Scalar::Int32))
                                    : convert(frame, arg, type));
    }
    const Op op = is_support ? Op::Support : builtin.rule >= Rule::Measure ? Op::Call : Op::Map;
    const ExprPtr result = ir::named(op, result_type(builtin.rule, type), name, std::move(operands));
    if (builtin.rule == Rule::FloatTest && type.is_vector()) {
        return strong(
            ir::unary(Op::Negate, ir::cast(type.with(ir::integer_scalar(type.bits(), true)), result)));
    }
    return number(result, weak && result->type.is_float());
}

Value maths_function(Frame& frame, std::string_view c_name, const std::vector<Value>& args) {
    return apply_builtin(frame, *ir::find_builtin(c_name), args);
}

}  // namespace clary::sema
