#include "transpiler/sema/walk/calls.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/access/objects.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/walk/comprehensions.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/helpers.hpp"
#include "transpiler/sema/walk/instances.hpp"
#include "transpiler/sema/walk/print.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;

Value foreign_call(Frame& frame, const std::string& name, const Call& call) {
    if (!call.keywords.empty()) frame.fail(problem::bad_call, name, "is C, and takes no keywords");
    ir::Statement statement{.kind = ir::StatementKind::External, .text = name, .location = frame.location()};
    for (const Value& given : call.args) {
        const Value argument = in_memory(frame, given);
        if (argument.is(Value::Kind::Pointer) || argument.is(Value::Kind::Array)) {
            const Type type =
                argument.is(Value::Kind::Array) ? argument.type.pointer(ir::Space::Private) : argument.type;
            if (type.pointers > 1) frame.expected("a number, or a pointer to numbers", argument);
            statement.args.push_back(bare_pointer(as_pointer(frame, argument, type)));
            for (const Handle& root : handles_of(frame, argument)) before_change(frame, root, root->name);
        } else if (argument.is(Value::Kind::Foreign) && !argument.call) {
            statement.args.push_back(convert(frame, argument, ir::int32));
        } else {
            const bool small = argument.weak && argument.is_constant() && argument.is_integral() &&
                               holds(ir::int32, argument.expr->integer);
            statement.args.push_back(small ? convert(frame, argument, ir::int32) : concrete(frame, argument));
        }
    }
    Value result{.kind = Value::Kind::Foreign, .text = name, .call = frame.emit_pending()};
    result.call->push_back(std::move(statement));
    ++frame.effects;
    frame.has_effects = true;
    return result;
}

Value close(Frame& frame, Value value, std::vector<const Node*>& closing) {
    for (Value& part : value.parts) part = close(frame, std::move(part), closing);
    if (!value.open) return value;
    if (std::count(closing.begin(), closing.end(), value.tree) > 0)
        frame.fail(problem::recursion, value.text);
    closing.push_back(value.tree);
    value.open = false;
    for (const std::string& name : free_names(*value.tree)) {
        if (!frame.slots.contains(name)) continue;
        frame.spend(10);
        value.names.push_back(name);
        value.parts.push_back(close(frame, read_local(frame, name), closing));
    }
    closing.pop_back();
    return value;
}

Value call_partial(Frame& frame, const Value& partial, Call call) {
    const auto keywords = partial.parts.end() - std::ssize(partial.names);
    call.args.insert(call.args.begin(), partial.parts.begin() + 1, keywords);
    for (std::size_t index = 0; index < partial.names.size(); ++index) {
        if (std::ranges::count(call.keywords, partial.names[index], &Keywords::value_type::first) == 0)
            call.keywords.emplace_back(partial.names[index], keywords[static_cast<std::ptrdiff_t>(index)]);
    }
    call.name.clear();
    return call_value(frame, partial.parts[0], std::move(call));
}

/// Undoes `close` where a helper hands back one of this function's closures, which must see later values.
void reopen(Frame& frame, Value& value) {
    for (Value& part : value.parts) reopen(frame, part);
    const auto found = frame.makes_closure.find(value.tree);
    if (found == frame.makes_closure.end() || !found->second) return;
    while (!value.names.empty() && !value.names.back().starts_with('=')) {
        value.names.pop_back();
        value.parts.pop_back();
    }
    value.open = true;
}

Value address_expression(Frame& frame, const Node& node) {
    if (node.kind == Kind::Name && frame.slots.contains(node.text)) return address_of_local(frame, node.text);
    Value element;
    if (node.kind == Kind::Subscript) {
        const LocationScope location(frame, node);
        const std::vector<Value> parts = operands(frame, children_of(node));
        if (parts[0].is(Value::Kind::Pointer)) return pointer_arithmetic(frame, "+", parts[0], parts[1]);
        element = subscript(frame, parts[0], parts[1], frame.text_of(node[0]));
        if (parts[0].is(Value::Kind::Array) && parts[0].rank > 0)
            return address_of_element(frame, parts[0], element);
    } else {
        element = place(frame, node);
    }
    if (!element.is(Value::Kind::Array))
        frame.expected("a variable or an element", element, "Assign it to a name first.");
    return address_of(frame, element);
}

Value call_by_kind(Frame& frame, const Value& callee, Call call) {
    if (call.node == nullptr) call.node = frame.node;
    if (call.name.empty()) call.name = callee.text.substr(callee.text.rfind('.') + 1);
    if (!callee.is(Value::Kind::Function) && !callee.is(Value::Kind::Partial) && callee.of_class == nullptr) {
        const bool keeps_arrays =
            callee.text.starts_with("cl.atomic_") || callee.text == "builtins.isinstance";
        for (std::size_t index = keeps_arrays ? 1 : 0; index < call.args.size(); ++index) {
            if (call.args[index].is_zero_d) call.args[index] = fetch(frame, call.args[index]);
        }
        for (auto& keyword : call.keywords) keyword.second = fetch(frame, keyword.second);
    }
    switch (callee.kind) {
        case Value::Kind::Function: {
            Value result = call_function(frame, closed(frame, callee), call);
            reopen(frame, result);
            return result;
        }
        case Value::Kind::Builtin:
        case Value::Kind::Type: return call_intrinsic(frame, callee, std::move(call));
        case Value::Kind::Foreign: return foreign_call(frame, callee.text, call);
        case Value::Kind::Partial: return call_partial(frame, callee, std::move(call));
        case Value::Kind::Class: return construct_instance(frame, *callee.of_class, call);
        case Value::Kind::Instance:
            if (const std::optional<Value> method = method_of(frame, callee, "__call__"))
                return call_value(frame, *method, std::move(call));
            break;
        default: break;
    }
    if (!callee.is_number() || callee.expr->op != Op::Symbol)
        frame.expected("a function", callee, "Only functions and types can be called.");
    // A free name that is kept for the plain form.
    return number(convert(frame, foreign_call(frame, callee.expr->text, call), frame.context.real), true);
}

}  // namespace

Value call_value(Frame& frame, const Value& callee, Call call) {
    return noted_call(frame, Role::Call, callee, {},
                      [&] { return call_by_kind(frame, callee, std::move(call)); });
}

Value call_expression(Frame& frame, const Node& node) {
    Value callee = expression(frame, node[0]);
    if (callee.is(Value::Kind::Builtin) && callee.text == "builtins.print") return print_call(frame, node);
    if (callee.is(Value::Kind::Builtin) && callee.text == "cl.ADDR") {
        if (node.children.size() != 2 || node[1].kind == Kind::Keyword)
            frame.fail(problem::bad_call, "ADDR", "takes 1 argument");
        return address_expression(frame, node[1]);
    }
    if (const std::optional<Value> total = reduce_comprehension(frame, callee, node)) return *total;

    const OrderGuard order(frame);
    std::vector<const Node*> nodes, keywords;
    for (const Node* argument : children_of(node, 1)) {
        if (argument->kind == Kind::Keyword && argument->text.empty())
            frame.fail(problem::unsupported, "** in a call", "Pass each argument by name.");
        if (argument->kind == Kind::Keyword) keywords.push_back(argument);
        nodes.push_back(argument->kind == Kind::Keyword ? &(*argument)[0] : argument);
    }
    Call call{{}, operands(frame, nodes, ZeroD::Keep), {}, &node};
    order.protect(callee);
    for (Value& argument : call.args) argument = closed(frame, std::move(argument));
    for (std::size_t index = keywords.size(); index-- > 0; call.args.pop_back()) {
        call.keywords.emplace_back(keywords[index]->text, std::move(call.args.back()));
    }
    return call_value(frame, refreshed(frame, std::move(callee)), std::move(call));
}

Value nested_function(Frame& frame, const Node& node) {
    if (node.children.size() > 3) {
        const LocationScope location(frame, node[3]);
        frame.fail(problem::unsupported, "a decorator on a nested function",
                   "Leave it out: helpers need none.");
    }
    const std::string name = node.kind == Kind::FunctionDef ? node.text : frame.assigned_name("lambda");
    Value function{
        .kind = Value::Kind::Function, .open = true, .text = name, .tree = &node, .home = &frame.home};
    frame.makes_closure.try_emplace(&node, true);
    std::vector<const Node*> defaults;
    for (const Node& parameter : node[0].children) {
        if (!parameter[1]) continue;
        function.names.push_back("=" + parameter.text);
        defaults.push_back(&parameter[1]);
    }
    function.parts = operands(frame, defaults, ZeroD::Keep);
    return function;
}

Value closed(Frame& frame, Value value) {
    std::vector<const Node*> closing;
    return close(frame, std::move(value), closing);
}

}  // namespace clary::sema
