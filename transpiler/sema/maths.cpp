#include "transpiler/sema/maths.hpp"

#include <algorithm>

#include "transpiler/sema/notes.hpp"
#include "transpiler/sema/promotion.hpp"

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
    if (builtin.fold != nullptr &&
        std::all_of(args.begin(), args.end(), [](const Value& arg) { return arg.is_constant(); })) {
        const Type precision = weak ? ir::float64 : type;
        const double result = builtin.fold(convert(frame, args.front(), precision)->real,
                                           convert(frame, args.back(), precision)->real);
        return number(ir::real_constant(precision, result), weak);
    }
    note(frame, "operands", unknown({type}));
    ir::Exprs operands;
    for (const Value& arg : args) {
        const bool is_count = builtin.rule == Rule::FloatInt && !operands.empty();
        if (is_count && !arg.is_integral()) refuse_operands(frame, name, args);
        operands.push_back(convert(frame, arg, is_count ? type.with(Scalar::Int32) : type));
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
    const auto table = ir::builtins();
    return apply_builtin(frame,
                         *std::find_if(table.begin(), table.end(),
                                       [&](const ir::Builtin& row) { return row.c_name == c_name; }),
                         args);
}

}  // namespace clary::sema
