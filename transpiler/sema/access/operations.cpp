#include "transpiler/sema/access/operations.hpp"

#include "transpiler/base/words.hpp"
#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/reductions.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

/// An operator, its special method, and the one that the right operand is asked for.
constexpr std::string_view special_methods[] = {"+ add radd",
                                                "- sub rsub",
                                                "* mul rmul",
                                                "/ truediv rtruediv",
                                                "// floordiv rfloordiv",
                                                "% mod rmod",
                                                "** pow rpow",
                                                "@ matmul rmatmul",
                                                "<< lshift rlshift",
                                                ">> rshift rrshift",
                                                "& and rand",
                                                "| or ror",
                                                "^ xor rxor",
                                                "< lt gt",
                                                "<= le ge",
                                                "> gt lt",
                                                ">= ge le",
                                                "== eq eq",
                                                "!= ne ne"};

std::optional<Value> call_special(Frame& frame, const Value& self, std::string_view name,
                                  std::vector<Value> args) {
    if (self.of_class == nullptr || self.is(Value::Kind::Class)) return std::nullopt;
    return frame.context.callbacks.call_method(frame, self, fmt::format("__{}__", name), std::move(args));
}

std::optional<Value> overloaded(Frame& frame, std::string_view op, const Value& a, const Value& b,
                                bool in_place) {
    if (a.of_class == nullptr && b.of_class == nullptr) return std::nullopt;
    std::optional<Value> result = op == "in" ? call_special(frame, b, "contains", {a}) : std::nullopt;
    for (const std::string_view row : special_methods) {
        const std::vector<std::string_view> names = base::words(row);
        if (names[0] != op) continue;
        if (in_place) result = call_special(frame, a, fmt::format("i{}", names[1]), {b});
        if (!result) result = call_special(frame, a, names[1], {b});
        if (!result) result = call_special(frame, b, names[2], {a});
    }
    if (result || op != "!=") return result;
    result = overloaded(frame, "==", a, b, false);
    return result ? std::optional(unary_operation(frame, "not", *result)) : std::nullopt;
}

bool compares(std::string_view op) {
    return op == "<" || op == ">" || op.ends_with('=') || op == "in" || op.starts_with("is");
}

Value operate_on_numbers(Frame& frame, std::string_view op, const Value& a, const Value& b) {
    return compares(op) ? compare(frame, op, a, b) : arithmetic(frame, op, a, b);
}

}  // namespace

Value operate(Frame& frame, std::string_view op, const Value& a, const Value& b) {
    if (op == "not in") return unary_operation(frame, "not", operate(frame, "in", a, b));
    if (std::optional<Value> result = overloaded(frame, op, a, b, false)) return *result;
    // The repeats of a list share its arrays.
    if (op == "*" && (a.is(Value::Kind::Tuple) || b.is(Value::Kind::Tuple)) && !a.is_array() && !b.is_array())
        return arithmetic(frame, op, held(frame, a, "item"), held(frame, b, "item"));
    if ((!a.is_array() && !b.is_array()) || op.starts_with("is")) return operate_on_numbers(frame, op, a, b);
    if (op == "@") return matrix_product(frame, a, b);
    if (op == "in") {
        if (!b.is_array()) frame.expected("a number before 'in'", a);
        return reduce_array(frame, Reduction::Any, operate(frame, "==", a, b));
    }
    return elementwise(
        frame, {a, b}, [symbol = std::string(op)](Frame& frame, const std::vector<Value>& elements) {
            // NumPy adds and multiplies bools as truth values.
            const bool are_bools = elements[0].is_number() && elements[1].is_number() &&
                                   elements[0].expr->type.is_bool() && elements[1].expr->type.is_bool();
            return operate_on_numbers(frame,
                                      are_bools && symbol == "+"   ? "|"
                                      : are_bools && symbol == "*" ? "&"
                                                                   : symbol,
                                      elements[0], elements[1]);
        });
}

Value operate(Frame& frame, std::string_view op, const Value& operand) {
    if (op == "not") return unary_operation(frame, op, operand);
    if (std::optional<Value> result = call_special(frame, operand,
                                                   op == "-"   ? "neg"
                                                   : op == "+" ? "pos"
                                                               : "invert",
                                                   {}))
        return *result;
    if (!operand.is_array()) return unary_operation(frame, op, operand);
    const std::string symbol(op == "~" && operand.type == ir::boolean ? "not" : op);
    return elementwise(frame, {operand}, [symbol](Frame& frame, const std::vector<Value>& elements) {
        return unary_operation(frame, symbol, elements[0]);
    });
}

Value accumulate(Frame& frame, std::string_view op, const Value& total, const Value& item, bool in_place) {
    if (std::optional<Value> result = overloaded(frame, op, total, item, in_place)) return *result;
    const bool sums =
        (op == "+" || op == "-" || op == "*") && item.is_integral() && !item.weak && item.is_scalar();
    if (!sums || as_accumulator(total).expr == total.expr) return operate(frame, op, total, item);
    return arithmetic(
        frame, op,
        convert(frame, total, common_type(frame, op, std::array{as_accumulator(total), item}, Widen::Yes)),
        item);
}

Value smaller_or_larger(Frame& frame, Op op, const Value& a, const Value& b) {
    if (!a.is(Value::Kind::Tuple) && !a.is(Value::Kind::Instance)) return extreme(frame, op, a, b);
    Value old = frame.share(a), other = frame.share(b);
    return choose(
        frame, truth_of(frame, operate(frame, op == Op::Minimum ? "<" : ">", other, old)),
        [&] { return other; }, [&] { return old; }, "the result");
}

}  // namespace clary::sema
