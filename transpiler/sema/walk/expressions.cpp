#include "transpiler/sema/walk/expressions.hpp"

#include "transpiler/base/limits.hpp"
#include "transpiler/base/words.hpp"
#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/objects.hpp"
#include "transpiler/sema/access/operations.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/walk/assignment.hpp"
#include "transpiler/sema/walk/calls.hpp"
#include "transpiler/sema/walk/comprehensions.hpp"
#include "transpiler/sema/walk/names.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;

/// Larger expressions go through a variable. That bounds recursion here and nesting in C.
constexpr int largest_expression = 100;

struct Refusal {
    std::string_view classes;
    std::string_view what;
    std::string_view way_out;
};

constexpr Refusal refusals[] = {
    {"Dict DictComp", "a dict", "Use a named tuple for names, or an array for keys that are numbers."},
    {"Set SetComp", "a set", "Use a tuple with 'in', or an array of bools."},
    {"Try TryStar", "try", "A kernel cannot catch errors. Test the condition with if."},
    {"With AsyncWith", "with", "Do that on the host, around the launch."},
    {"Import ImportFrom", "import", "Import at the top of the module."},
    {"Global Nonlocal", "global or nonlocal",
     "Captured values are constants. Return the new value, or keep it in an array."},
    {"Yield YieldFrom", "yield", "Write the loop where the values are used."},
    {"MatchClass MatchMapping MatchStar", "this pattern",
     "Match constants and tuples of them, or use if and elif."},
    {"Delete", "del", "Leave it out."},
    {"ClassDef", "a class statement", "Define it outside the kernel, as a dataclass or a named tuple."},
    {"Await AsyncFor AsyncFunctionDef", "async code",
     "Use a plain function. Launches are asynchronous already."},
};

/// Each assignment can double a tuple, or nest it once more.
std::size_t count_parts(Frame& frame, const Value& value, int depth) {
    if (depth > base::limits::value_depth) frame.fail(problem::too_deep, base::limits::value_depth);
    std::size_t count = 1;
    for (const Value& part : value.parts) count += count_parts(frame, part, depth + 1);
    if (count > base::limits::value_parts) frame.spend(base::limits::operations);
    return count;
}

Value short_circuit(Frame& frame, const Node& node, bool as_condition) {
    const auto evaluate = [&](const Node& operand) {
        return as_condition ? strong(condition(frame, operand)) : expression(frame, operand);
    };
    const bool is_and = node.text == "and";
    Value result = evaluate(node[0]);
    for (const Node* operand : children_of(node, 1)) {
        const bool is_bool = result.is_scalar() && result.expr->type.is_bool();
        if (!is_bool || result.expr->size > largest_expression) result = frame.share(result);
        const std::function<Value()> kept = [&] { return is_bool ? strong(ir::truth(!is_and)) : result; };
        const std::function<Value()> next = [&] { return evaluate(*operand); };
        result =
            choose(frame, truth_of(frame, result), is_and ? next : kept, is_and ? kept : next, "the result");
    }
    return result;
}

/// The comparisons from `index` on. `order` is where `left` was made.
Value comparisons(Frame& frame, const Node& node, std::size_t index, Value left, const OrderGuard& order) {
    const LocationScope location(frame, node);
    const Node& comparator = node[index];
    Value right = expression(frame, comparator[0]);
    order.protect(left);
    if (index + 1 == node.children.size()) return operate(frame, comparator.text, left, right);
    right = frame.share(right, "middle");
    return choose(
        frame, truth_of(frame, operate(frame, comparator.text, left, right)),
        [&] { return comparisons(frame, node, index + 1, right, OrderGuard(frame)); },
        [] { return strong(ir::truth(false)); }, "the comparison");
}

Value subscript_expression(Frame& frame, const Node& node) {
    Value owner = place(frame, node[0]);
    if (is_reference(owner) && !owner.type.record && !owner.is_zero_d) owner = fetch(frame, owner);
    const OrderGuard order(frame);
    const Value index = expression(frame, node[1]);
    order.protect(owner);
    return subscript(frame, refreshed(frame, std::move(owner)), index, frame.text_of(node[0]));
}

Value slice_expression(Frame& frame, const Node& node) {
    std::vector<const Node*> given;
    for (const Node& bound : node.children) {
        if (bound) given.push_back(&bound);
    }
    std::vector<Value> bounds = operands(frame, given);
    for (std::size_t index = 0; index < node.children.size(); ++index) {
        if (!node[index]) bounds.insert(bounds.begin() + static_cast<std::ptrdiff_t>(index), Value{});
    }
    return compound(Value::Kind::Slice, std::move(bounds));
}

Value walrus(Frame& frame, const Node& node) {
    assign_to(frame, node[0], node[1]);
    ++frame.effects;
    return read_local(frame, node[0].text);
}

Value binary_expression(Frame& frame, const Node& node) {
    Value left = expression(frame, node[0]);
    const OrderGuard order(frame);
    const Value right = expression(frame, node[1]);
    order.protect(left);
    return operate(frame, node.text, refreshed(frame, std::move(left)), right);
}

Value comparison_expression(Frame& frame, const Node& node) {
    Value left = expression(frame, node[0]);
    return comparisons(frame, node, 1, std::move(left), OrderGuard(frame));
}

Value conditional_expression(Frame& frame, const Node& node) {
    return choose(
        frame, condition(frame, node[0]), [&] { return expression(frame, node[1]); },
        [&] { return expression(frame, node[2]); }, "the expression");
}

Value unary_expression(Frame& frame, const Node& node) {
    if (node.text == "not") return strong(ir::negation(condition(frame, node[0])));
    return operate(frame, node.text, expression(frame, node[0]));
}

Value attribute_expression(Frame& frame, const Node& node) {
    return is_free_name(frame, node) ? read_free_name(frame, node)
                                     : attribute_of(frame, place(frame, node[0]), node.text);
}

Value place_by_kind(Frame& frame, const Node& node) {
    switch (node.kind) {
        case Kind::Constant: return value_of(node.literal);
        case Kind::Name:
            return is_free_name(frame, node) ? read_free_name(frame, node) : read_local(frame, node.text);
        case Kind::Attribute: return attribute_expression(frame, node);
        case Kind::Subscript: return subscript_expression(frame, node);
        case Kind::Slice: return slice_expression(frame, node);
        case Kind::Ellipsis: return {.kind = Value::Kind::Builtin, .text = "builtins.Ellipsis"};
        case Kind::Tuple:
            return make_sequence(operands(frame, children_of(node), ZeroD::Keep), node.text == "list");
        case Kind::Comprehension: return comprehension(frame, node);
        case Kind::BinOp: return binary_expression(frame, node);
        case Kind::UnaryOp: return unary_expression(frame, node);
        case Kind::BoolOp: return short_circuit(frame, node, false);
        case Kind::Compare: return comparison_expression(frame, node);
        case Kind::IfExp: return conditional_expression(frame, node);
        case Kind::NamedExpr: return walrus(frame, node);
        case Kind::Call: return call_expression(frame, node);
        case Kind::Lambda: return nested_function(frame, node);
        default: refuse_syntax(frame, node);
    }
}

}  // namespace

std::vector<const Node*> children_of(const Node& node, std::size_t first) {
    std::vector<const Node*> nodes;
    for (std::size_t index = first; index < node.children.size(); ++index) nodes.push_back(&node[index]);
    return nodes;
}

void refuse_syntax(Frame& frame, const Node& node) {
    for (const Refusal& refusal : refusals) {
        for (const std::string_view name : base::words(refusal.classes)) {
            if (name == node.text) frame.fail(problem::unsupported, refusal.what, refusal.way_out);
        }
    }
    if (node.kind == Kind::JoinedStr)
        frame.fail(problem::unsupported, "an f-string outside print", "Pass it to print directly.");
    frame.fail(problem::unsupported, "this syntax", "docs/language.md lists what a kernel can use.");
}

Value place(Frame& frame, const Node& node) {
    const LocationScope location(frame, node);
    return noted(frame, node, Role::Place, with_rules_settled(frame, place_by_kind(frame, node)));
}

Value expression(Frame& frame, const Node& node, ZeroD zero_d) {
    Value value = place(frame, node);
    if (is_reference(value) && !(value.is_zero_d && zero_d == ZeroD::Keep))
        value = noted(frame, node, Role::Value, fetch(frame, value));
    for (const Value& leaf : value.is(Value::Kind::Complex) ? std::span<const Value>(value.parts)
                                                            : std::span<const Value>(&value, 1)) {
        if (leaf.is_number() && !leaf.weak && !leaf.is_constant() &&
            leaf.expr->type.scalar == Scalar::Float64)
            frame.context.asks_for_float64 = true;
    }
    if (value.is(Value::Kind::Computed) &&
        (value.type.scalar == Scalar::Float64 || value.type.scalar == Scalar::Complex128))
        frame.context.asks_for_float64 = true;
    if (value.is(Value::Kind::Number) && value.expr->size <= largest_expression) return value;
    frame.spend(count_parts(frame, value, 0) / 8);
    for_each_leaf(value, [&](Value& leaf, const std::string&) {
        if (leaf.expr->size > largest_expression) leaf.expr = frame.share(leaf.expr, "part");
    });
    return value;
}

ExprPtr condition(Frame& frame, const Node& node) {
    if (node.kind == Kind::BoolOp) {
        const LocationScope location(frame, node);
        return short_circuit(frame, node, true).expr;
    }
    const Value value = expression(frame, node);
    const LocationScope location(frame, node);
    return truth_of(frame, value);
}

std::vector<Value> operands(Frame& frame, const std::vector<const Node*>& nodes, ZeroD zero_d) {
    std::vector<Value> values;
    std::vector<OrderGuard> guards;
    for (const Node* node : nodes) {
        if (node->kind == Kind::Starred) {
            for (Value& item : items_of(frame, expression(frame, (*node)[0]), frame.text_of((*node)[0])))
                values.push_back(std::move(item));
        } else {
            values.push_back(expression(frame, *node, zero_d));
        }
        guards.resize(values.size(), OrderGuard(frame));
    }
    for (std::size_t index = values.size(); index-- > 0;) guards[index].protect(values[index]);
    for (Value& value : values) value = refreshed(frame, std::move(value));
    return values;
}

}  // namespace clary::sema
