#include "transpiler/emit/substitutes.hpp"

#include <cmath>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/builtins.hpp"

namespace clary::emit {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Type;

bool truncates_float(const ir::Expr& conversion) {
    return conversion.type.is_integer() && conversion.operand()->type.is_float();
}

/// The largest whole number that both the float's type and the integer's hold.
double highest_in_both(const ir::Expr& conversion) {
    const double past = static_cast<double>(highest(conversion.type)) + 1;
    const bool is_single = conversion.operand()->type.bits() == 32;
    return std::floor(is_single ? std::nextafter(static_cast<float>(past), 0.0F) : std::nextafter(past, 0.0));
}

/// The operand of a conversion from a float to an integer, and the ends of that integer's range.
ir::Exprs operand_and_range(const ir::Expr& conversion) {
    const ExprPtr& value = conversion.operand();
    return {value, ir::constant(value->type, lowest(conversion.type)),
            ir::real_constant(value->type, highest_in_both(conversion))};
}

/// A call such as convert_int_rte of a float, as a rounding and the support function that saturates.
ExprPtr saturating(const ir::Expr& conversion, const std::string& type_name) {
    const Type& real = conversion.operand()->type;
    ir::Exprs operands = operand_and_range(conversion);
    for (const auto& [mode, rounding] : {std::pair{"_rte", "rint"}, {"_rtn", "floor"}, {"_rtp", "ceil"}}) {
        if (conversion.text.ends_with(mode))
            operands[0] = ir::named(Op::Support, real, std::string("if_small_") + rounding, {operands[0]});
    }
    const auto high = static_cast<std::uint64_t>(highest_in_both(conversion));
    operands.push_back(ir::constant(real, highest(conversion.type) - high + 1));
    return ir::named(Op::Support, conversion.type, "saturated_" + type_name, std::move(operands));
}

/// Empty where the driver's own will do.
std::string support_name_for(const ir::Expr& map, manifest::DeviceKind kind) {
    if (map.builtin->has(ir::trait::replaced) && map.type.scalar != ir::Scalar::Float64) return map.text;
    if (kind != manifest::DeviceKind::Cpu || !map.type.is_scalar()) return "";
    if (map.builtin->has(ir::trait::poisoned_by_nan)) return "if_number_" + map.text;
    if (map.builtin->has(ir::trait::poisoned_by_huge)) return "if_small_" + map.text;
    return map.text == "fabs" ? map.text : "";
}

}  // namespace

ir::ExprPtr substitute_for(const ir::Expr& call, Module& module) {
    if (!module.options.tuned) return nullptr;
    if (call.op == Op::Call) {
        return call.text.starts_with("convert_") && truncates_float(call)
                   ? saturating(call, module.type_name(call.type))
                   : nullptr;
    }
    const std::string name = support_name_for(call, module.options.kind);
    return name.empty() ? nullptr : ir::named(Op::Support, call.type, name, call.args);
}

ir::ExprPtr safe_operand(const ir::Expr& cast) {
    if (!truncates_float(cast) || cast.no_overflow) return cast.operand();
    return ir::named(Op::Support, cast.operand()->type, "within", operand_and_range(cast));
}

}  // namespace clary::emit
