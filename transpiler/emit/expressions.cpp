#include "transpiler/emit/expressions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "transpiler/emit/substitutes.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/signatures.hpp"
#include "transpiler/ir/spelling.hpp"

namespace clary::emit {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Type;

struct Infix {
    std::string_view symbol;
    Level level;
};

Infix infix_of(const ir::Expr& expr) {
    const bool masks = expr.type.is_vector();
    switch (expr.op) {
        case Op::Add: return {"+", Level::Sum};
        case Op::Subtract: return {"-", Level::Sum};
        case Op::Multiply: return {"*", Level::Product};
        case Op::Divide: return {"/", Level::Product};
        case Op::Remainder: return {"%", Level::Product};
        case Op::ShiftLeft: return {"<<", Level::Shift};
        case Op::ShiftRight: return {">>", Level::Shift};
        case Op::BitAnd: return {"&", Level::BitAnd};
        case Op::BitOr: return {"|", Level::BitOr};
        case Op::BitXor: return {"^", Level::BitXor};
        case Op::Less: return {"<", Level::Order};
        case Op::LessEqual: return {"<=", Level::Order};
        case Op::Greater: return {">", Level::Order};
        case Op::GreaterEqual: return {">=", Level::Order};
        case Op::Equal: return {"==", Level::Equality};
        case Op::NotEqual: return {"!=", Level::Equality};
        case Op::And: return masks ? Infix{"&", Level::BitAnd} : Infix{"&&", Level::And};
        case Op::Or: return masks ? Infix{"|", Level::BitOr} : Infix{"||", Level::Or};
        default: return {"", Level::Primary};
    }
}

bool is_id(const ir::Expr& expr) {
    return expr.op == Op::GridId || expr.op == Op::GridSize || expr.op == Op::Query;
}

std::string id_call(const ir::Expr& expr) {
    const ir::Query asked = expr.op == Op::GridId     ? ir::Query::GlobalId
                            : expr.op == Op::GridSize ? ir::Query::GlobalSize
                                                      : expr.query;
    return fmt::format("{}({})", ir::c_name(asked), expr.integer);
}

/// Whether C makes this conversion by itself when the value meets one of the cast's type.
bool is_implicit(const ir::Expr& expr) {
    if (expr.op != Op::Cast || !expr.operand()->type.is_scalar() || !expr.type.is_number() ||
        expr.type.is_bool())
        return false;
    const Type &to = expr.type, &from = expr.operand()->type;
    if (to.is_vector()) return true;
    return to.is_float() ? !from.is_float() || from.bits() < to.bits()
                         : !from.is_float() && from.bits() < to.bits() &&
                               (to.is_signed() || (from.is_unsigned() && from.bits() == 32));
}

/// `x - 1` for `x + -1`, and the reverse.
ExprPtr without_double_sign(const ExprPtr& expr) {
    if ((expr->op != Op::Add && expr->op != Op::Subtract) || !ir::is_constant(expr->right())) return expr;
    const ExprPtr& right = expr->right();
    const bool is_negative = right->real < 0 || (right->integer < 0 && right->integer > lowest(right->type));
    if (!is_negative || expr->type.is_pointer()) return expr;
    return ir::binary(expr->op == Op::Add ? Op::Subtract : Op::Add, expr->left(),
                      ir::unary(Op::Negate, right), expr->no_overflow);
}

/// A shift or a mask, if the divisor is a power of two. Both round down, as Python does.
ExprPtr as_bit_operation(const ir::Expr& division) {
    const ir::Expr& divisor = *division.right();
    const auto size = static_cast<std::uint64_t>(divisor.integer);
    if (divisor.op != Op::Constant || divisor.integer < 2 || !std::has_single_bit(size)) return nullptr;
    const bool shifts = division.op == Op::FloorDivide;
    return ir::binary(shifts ? Op::ShiftRight : Op::BitAnd, division.left(),
                      ir::constant(division.type, shifts ? std::countr_zero(size) : divisor.integer - 1),
                      true);
}

/// Whether the sum or product could be one arm of an abs that the user wrote out.
bool may_negate(const ir::Expr& expr) {
    if (expr.op == Op::Negate || expr.op == Op::Subtract || expr.op == Op::BitNot) return !expr.no_overflow;
    if (expr.op != Op::Add && expr.op != Op::Multiply) return false;
    return std::ranges::any_of(expr.args, [&](const ExprPtr& operand) {
        return (expr.op == Op::Multiply && ir::is_value(operand, -1)) || may_negate(*operand);
    });
}

/// Whether C computes this in `int`, and so keeps bits that its type has no room for.
bool is_promoted(const ir::Expr& expr) {
    const bool grows = expr.op == Op::Negate || expr.op == Op::BitNot || expr.op == Op::ShiftLeft ||
                       (expr.op >= Op::Add && expr.op <= Op::Multiply);
    return grows && expr.type.is_scalar() && expr.type.is_integer() && expr.type.bits() < 32;
}

/// Whether it may be an index that steps over a periodic border.
bool may_wrap_round(const ir::Expr& expr) {
    return (expr.op == Op::Modulo || expr.op == Op::Remainder) && expr.type == ir::int64 &&
           !ir::is_constant(expr.right());
}

Text call(std::string_view name, const std::string& arguments) {
    return {fmt::format("{}({})", name, arguments)};
}

Text prefixed(std::string_view prefix, const Text& operand) {
    const std::string code = operand.at(Level::Unary);
    return {prefix == "-" && code.starts_with('-') ? "-(" + code + ")" : std::string(prefix) + code,
            Level::Unary};
}

Text joined(const Text& left, Infix infix, const Text& right) {
    // Where compilers warn that readers get the precedence wrong, parentheses are needed too.
    const auto operand = [&](const Text& text, bool is_left) {
        const bool is_logic = infix.level <= Level::And,
                   chains = text.level == infix.level && (is_left || is_logic);
        const bool compares = infix.level == Level::Equality || infix.level == Level::Order;
        if (compares) return text.code.starts_with('!') ? "(" + text.code + ")" : text.at(Level::Shift);
        if (chains) return text.code;
        return text.at(is_logic                   ? Level::Equality
                       : infix.level < Level::Sum ? Level::Unary
                                                  : static_cast<Level>(static_cast<int>(infix.level) + 1));
    };
    return {fmt::format("{} {} {}", operand(left, true), infix.symbol, operand(right, false)), infix.level};
}

}  // namespace

bool ExpressionPrinter::may_overflow(const ir::Expr& expr) const {
    const bool wraps =
        expr.op == Op::Add || expr.op == Op::Subtract || expr.op == Op::Multiply || expr.op == Op::Negate;
    return module_.options.tuned && wraps && !expr.no_overflow && expr.type.is_signed() && !is_promoted(expr);
}

bool ExpressionPrinter::is_const(const ExprPtr& pointer) const {
    bool constant = false;
    analysis::for_each_origin(pointer, [&](const ir::Variable* origin) {
        constant = constant || !module_.memory.written.contains(origin);
    });
    return constant;
}

Text ExpressionPrinter::constant(const ir::Expr& expr, bool exactly) {
    const Type& type = expr.type;
    if (type.record && !type.is_pointer())
        return {fmt::format("({}){{0}}", module_.type_name(type)), Level::Unary};
    if (type.is_pointer())
        return {exactly ? fmt::format("({})0", module_.type_name(type)) : "0", Level::Unary};
    if (type.is_vector()) {
        return {fmt::format("({})({})", module_.type_name(type),
                            type.is_bool() ? (expr.integer != 0 ? "-1" : "0") : literal(expr, true)),
                Level::Unary};
    }
    if (type == ir::float64) module_.enable("cl_khr_fp64");
    const std::string code = literal(expr, exactly);
    return {code, code.starts_with('-') || code.starts_with('(') ? Level::Unary : Level::Primary};
}

Text ExpressionPrinter::variable(const ir::Variable& variable) {
    const std::string& name = variable.bytes.empty() ? names.at(&variable) : module_.table_name(variable);
    if (variable.cell) return {"&" + name, Level::Unary};
    if (variable.length > 0 && points_to_half(variable.type))
        return prefixed("(" + module_.type_name(variable.type) + ")", {name});
    return {name};
}

Text ExpressionPrinter::cast(const ExprPtr& expr) {
    const ExprPtr value = module_.options.tuned ? safe_operand(*expr) : expr->operand();
    const Type &to = expr->type, &from = value->type;
    const std::string name = module_.type_name(to, to.is_pointer() && is_const(value));
    if (from.is_vector())
        return call("convert_" + name, from.is_bool() ? prefixed("-", print(value)).code : print(value).code);
    if (to.is_vector())
        return {fmt::format("({})({})", name,
                            to.is_bool() ? prefixed("-(int)", print(value)).code : arguments({value})),
                Level::Unary};
    return prefixed("(" + name + ")", is_id(*value) ? Text{id_call(*value)} : print(value));
}

Text ExpressionPrinter::as_mask(Text test, const Type& tested) {
    if (tested.lanes == 1 || tested.is_bool() || tested.bits() == 32) return test;
    return call(fmt::format("convert_int{}", tested.lanes), test.code);
}

Text ExpressionPrinter::infix(const ExprPtr& expr) {
    const ExprPtr &left = expr->left(), &right = expr->right();
    const Infix infix = infix_of(*expr);
    if (left->type.is_pointer()) return address(left, right);
    if (left->type.is_bool() && left->type.is_vector() && infix.level == Level::Order) {
        return joined(prefixed("-", print(left)), infix, prefixed("-", print(right)));
    }
    // One operand of the operation's own type is enough for C to convert the other.
    const auto can_drop = [](const ExprPtr& operand) {
        return is_implicit(*operand) || (ir::is_constant(operand) && operand->type.is_scalar());
    };
    const auto operand = [&](const ExprPtr& value, bool drop) {
        if (!drop) return print(value);
        if (ir::is_constant(value)) return constant(*value, false);
        return value->type.is_vector() && (value->type.bits() < 32 || value->type.is_bool())
                   ? print(value)
                   : print(value->operand());
    };
    const bool promotes = left->type == ir::int32, is_shift = infix.level == Level::Shift;
    const bool drop_left =
        can_drop(left) &&
        (promotes || (!is_shift && (!can_drop(right) || (ir::is_constant(left) && !ir::is_constant(right)))));
    const bool drop_right = can_drop(right) && (promotes || !drop_left);
    const Text first = operand(left, drop_left);
    Text second = operand(right, drop_right);
    // A sum of integers is the same in any order, once its first term has the full type.
    const bool regroups =
        expr->op == Op::Add && expr->type.is_signed() && !drop_left && !drop_right && !module_.options.tuned;
    if (regroups && second.level == Level::Sum && !second.code.starts_with('-'))
        second.level = Level::Product;
    const Text result = joined(first, infix, second);
    return ir::is_comparison(expr->op) ? as_mask(result, left->type) : result;
}

/// The expression in the unsigned type of its width.
Text ExpressionPrinter::modular(const ExprPtr& expr) {
    const Type type = expr->type.with(ir::integer_scalar(expr->type.bits(), false));
    if (!may_overflow(*expr)) {
        if (ir::is_constant(expr)) return print(ir::constant(type, wrapped(type, expr->integer)));
        return type.is_vector() ? call("as_" + module_.type_name(type), print(expr).code)
                                : prefixed("(" + module_.type_name(type) + ")", loosely(expr));
    }
    if (expr->op == Op::Negate) return prefixed("-", modular(expr->operand()));
    const Text left = modular(expr->left());
    return joined(left, infix_of(*expr), modular(expr->right()));
}

Text ExpressionPrinter::select(const ExprPtr& expr) {
    const Text condition = print(expr->condition());
    if (expr->condition()->type.is_vector()) {
        const int bits = expr->type.is_bool() ? 32 : expr->type.bits();
        const std::string mask =
            bits == 32 ? condition.code
                       : call("convert_" + module_.type_name(expr->type.with(ir::integer_scalar(bits, true))),
                              condition.code)
                             .code;
        return call("select", arguments({expr->if_false(), expr->if_true()}) + ", " + mask);
    }
    const Text if_true = print(expr->if_true()),
               if_false = ir::is_constant(expr->if_false()) && !ir::is_constant(expr->if_true())
                              ? loosely(expr->if_false())
                              : print(expr->if_false());
    return {fmt::format("{} ? {} : {}",
                        condition.level == Level::Conditional ||
                                (condition.level > Level::And && condition.level < Level::Equality)
                            ? "(" + condition.code + ")"
                            : condition.code,
                        if_true.at(Level::Or), if_false.code),
            Level::Conditional};
}

Text ExpressionPrinter::address(const ExprPtr& pointer, const ExprPtr& index) {
    if (ir::is_value(index, 0)) return print(pointer);
    const Text base = print(pointer);
    return joined(base, {"+", Level::Sum}, loosely(index));
}

std::string ExpressionPrinter::element(const ExprPtr& pointer, const ExprPtr& index,
                                       const std::string& member) {
    if (pointer->variable && pointer->variable->cell && ir::is_value(index, 0))
        return names.at(pointer->variable.get()) + member;
    const std::string base = print(pointer).at(Level::Primary);
    if (ir::is_value(index, 0) && pointer->type.record && !member.empty())
        return base + "->" + member.substr(1);
    return fmt::format("{}[{}]{}", base, loosely(index).code, member);
}

bool ExpressionPrinter::needs_vload(const Type& vector, bool is_aligned) const {
    // On a CPU unaligned vectors go through pointers: PoCL takes vload and vstore apart into pairs of lanes.
    return !is_aligned && (module_.options.kind != manifest::DeviceKind::Cpu || vector.lanes == 3);
}

std::string ExpressionPrinter::vector_at(const ExprPtr& pointer, const ExprPtr& index, const Type& vector,
                                         bool is_aligned) {
    const std::string type =
        fmt::format("{}{} *", qualifiers(pointer->type.space, is_const(pointer)),
                    is_aligned ? module_.element_name(vector) : module_.unaligned_name(vector));
    return fmt::format("*({}){}", type, address(pointer, index).at(Level::Unary));
}

Text ExpressionPrinter::load(const ExprPtr& expr) {
    const ExprPtr &pointer = expr->pointer(), &index = expr->index(), &guard = expr->guard();
    const Type& type = expr->type;
    const std::string lanes = type.lanes > 1 ? std::to_string(type.lanes) : "";
    if (guard->type.is_vector()) {
        return call(module_.support("masked_load", type, type),
                    address(pointer, index).code + ", " + print(guard).code);
    }
    Text value;
    if (points_to_half(pointer->type)) {
        value = type.lanes > 1 ? call("vload_half" + lanes, "0, " + address(pointer, index).code)
                               : call("vload_half", loosely(index).code + ", " + print(pointer).code);
    } else if (!spans_elements(pointer->type, type, expr->text)) {
        value = {element(pointer, index, expr->text)};
    } else {
        value = needs_vload(type, expr->aligned)
                    ? call("vload" + lanes, "0, " + address(pointer, index).code)
                    : Text{vector_at(pointer, index, type, expr->aligned), Level::Unary};
    }
    // Memory may hold any byte where a bool should be.
    if (type == ir::boolean && module_.options.tuned) value = prefixed("(bool)", value);
    if (ir::is_value(guard, 1)) return value;
    return {fmt::format("{} ? {} : {}", print(guard).at(Level::Equality), value.code,
                        loosely(ir::constant(type, 0)).code),
            Level::Conditional};
}

Text ExpressionPrinter::support(std::string_view name, const ExprPtr& expr) {
    std::vector<std::string> operands;
    for (const ExprPtr& arg : expr->args) operands.push_back(loosely(arg).code);
    return call(module_.support(name, expr->operand()->type, expr->type),
                fmt::to_string(fmt::join(operands, ", ")));
}

Text ExpressionPrinter::builtin(const ExprPtr& expr) {
    if (const ExprPtr other = substitute_for(*expr, module_)) return support(other->text, other);
    const Text text = call(expr->text, arguments(expr->args));
    return expr->op == Op::Map && expr->type.is_bool() ? as_mask(text, expr->operand()->type) : text;
}

std::string ExpressionPrinter::arguments(const ir::Exprs& args) {
    std::vector<std::string> texts;
    for (const ExprPtr& arg : args) {
        const Text text = print(arg);
        const bool promoted = arg->type.is_scalar() && arg->type.is_integer() && arg->type.bits() < 32 &&
                              text.level < Level::Unary;
        texts.push_back(promoted ? prefixed("(" + module_.type_name(arg->type) + ")", text).code : text.code);
    }
    return fmt::to_string(fmt::join(texts, ", "));
}

Text ExpressionPrinter::loosely(const ExprPtr& expr) {
    if (ir::is_constant(expr)) return constant(*expr, false);
    if (is_id(*expr)) return {id_call(*expr)};
    if (expr->op == Op::Cast && expr->type.is_scalar() && is_id(*expr->operand()) && expr->type.is_integer())
        return loosely(expr->operand());
    return print(is_implicit(*expr) && expr->type.is_scalar() ? expr->operand() : expr);
}

std::optional<std::string> ExpressionPrinter::update(const ExprPtr& given,
                                                     const std::function<bool(const ExprPtr&)>& is_target) {
    const ExprPtr value = without_double_sign(given);
    const bool is_shift = value->op == Op::ShiftLeft || value->op == Op::ShiftRight;
    const bool has_form = (value->op >= Op::Add && value->op <= Op::Remainder) ||
                          (is_shift && value->count_in_range) ||
                          (value->op >= Op::BitAnd && value->op <= Op::BitXor);
    if (!has_form || may_overflow(*value) || !is_target(value->left())) return std::nullopt;
    return fmt::format("{}= {}", infix_of(*value).symbol,
                       (is_id(*value->right()) ? print(value->right()) : loosely(value->right())).code);
}

Text ExpressionPrinter::print(const ExprPtr& expr) {
    const ir::Exprs& args = expr->args;
    const Type& type = expr->type;
    if (is_promoted(*expr)) {
        ir::Exprs wide = args;
        for (ExprPtr& operand : wide) operand = ir::cast(ir::int32, operand);
        const ExprPtr result = ir::with_type(*expr, ir::int32, std::move(wide));
        return prefixed("(" + module_.type_name(type) + ")", print(result));
    }
    if (may_overflow(*expr)) {
        const std::string name = module_.type_name(type);
        Text bits = modular(expr);
        if (module_.options.kind != manifest::DeviceKind::Cpu && may_negate(*expr)) {
            const Type word = type.with(ir::integer_scalar(type.bits(), false));
            const std::string zero =
                fmt::format("({})({}())", module_.type_name(word), module_.support("zero", word, word));
            bits = joined(bits, {"+", Level::Sum}, {zero, Level::Unary});
        }
        return type.is_vector() ? call("as_" + name, bits.code) : prefixed("(" + name + ")", bits);
    }
    if (module_.options.tuned && may_wrap_round(*expr)) return support("near_mod", expr);
    switch (expr->op) {
        case Op::Constant: return constant(*expr, true);
        case Op::Variable: return variable(*expr->variable);
        case Op::Symbol: return {expr->text};
        case Op::Cast: return cast(expr);
        case Op::Reinterpret: return call("as_" + module_.type_name(type), arguments(args));
        case Op::Absolute: return module_.options.tuned ? support("abs", expr) : call("abs", arguments(args));
        case Op::Distance: {
            const Text left = print(expr->left());
            return prefixed("(long)", joined(left, {"-", Level::Sum}, print(expr->right())));
        }
        case Op::Negate: return prefixed("-", print(expr->operand()));
        case Op::BitNot: return prefixed("~", print(expr->operand()));
        case Op::Not: return prefixed(type.is_vector() ? "~" : "!", print(expr->operand()));
        case Op::FloorDivide:
        case Op::Modulo:
            if (const ExprPtr bits = as_bit_operation(*expr)) return print(bits);
            return support(expr->op == Op::Modulo ? "mod" : "floor_div", expr);
        case Op::ShiftLeft: return expr->count_in_range ? infix(expr) : support("shift_left", expr);
        case Op::ShiftRight: return expr->count_in_range ? infix(expr) : support("shift_right", expr);
        case Op::Minimum: return type.is_float() ? support("min", expr) : call("min", arguments(args));
        case Op::Maximum: return type.is_float() ? support("max", expr) : call("max", arguments(args));
        case Op::Wrap: return support("wrap", expr);
        case Op::InRange: {
            const Type bits = expr->left()->type.with(ir::integer_scalar(expr->left()->type.bits(), false));
            return print(ir::binary(Op::Less, ir::cast(bits, expr->left()), ir::cast(bits, expr->right())));
        }
        case Op::Select: return select(expr);
        case Op::Map:
        case Op::Call: return builtin(expr);
        case Op::Support: return support(expr->text, expr);
        case Op::Invoke: {
            std::vector<std::string> operands;
            for (const ExprPtr& arg : args) operands.push_back(loosely(arg).code);
            return call(module_.function_names.at(expr->function.get()),
                        fmt::to_string(fmt::join(operands, ", ")));
        }
        case Op::Swizzle: {
            const Text lanes{print(expr->operand()).at(Level::Primary) +
                             ir::swizzle_suffix(expr->text, expr->operand()->type.lanes)};
            return type == ir::boolean ? joined(lanes, {"!=", Level::Equality}, {"0"}) : lanes;
        }
        case Op::Construct: {
            ir::Exprs parts = args;
            for (ExprPtr& part : parts) {
                if (part->type == ir::boolean)
                    part = ir::make({.op = Op::Negate,
                                     .no_overflow = true,
                                     .type = ir::int32,
                                     .args = {ir::cast(ir::int32, part)}});
            }
            return {fmt::format("({})({})", module_.type_name(type), arguments(parts)), Level::Unary};
        }
        case Op::Load: return load(expr);
        case Op::Address:
            return {fmt::format("({})&{}", module_.type_name(type, is_const(expr)),
                                element(expr->pointer(), expr->index(), expr->text)),
                    Level::Unary};
        case Op::GridId:
        case Op::GridSize:
        case Op::Query: return {"(long)" + id_call(*expr), Level::Unary};
        default: return infix(without_double_sign(expr));
    }
}

}  // namespace clary::emit
