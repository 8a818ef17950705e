#include "transpiler/sema/walk/calls.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/base/limits.hpp"
#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/builtins/printing.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/type_names.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/names.hpp"
#include "transpiler/sema/walk/statements.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;
using Arguments = std::vector<std::pair<std::string, Value>>;

std::string_view style_of(const Node& parameter) {
    const auto* style = std::get_if<std::string>(&parameter.literal);
    return style != nullptr ? std::string_view(*style) : "";
}

bool is_top_level(const Value& function) {
    return function.tree == &function.home->tree;
}

std::optional<Value> default_of(Frame& frame, const Value& function, const std::string& name) {
    if (is_top_level(function)) {
        const auto found = function.home->defaults.find(name);
        return found == function.home->defaults.end() ? std::nullopt
                                                      : std::optional(value_of(frame, found->second, name));
    }
    const auto found = std::find(function.names.begin(), function.names.end(), "=" + name);
    return found == function.names.end() ? std::nullopt
                                         : std::optional(function.parts[found - function.names.begin()]);
}

/// The value of each parameter, then of each captured variable.
Arguments match_arguments(Frame& frame, const Value& function, const Call& call) {
    const auto refuse = [&](const std::string& cause) {
        frame.fail(problem::bad_call, function.text, cause);
    };
    Arguments matched, keywords = call.keywords;
    auto next = call.args.begin();
    for (const Node& parameter : (*function.tree)[0].children) {
        const std::string_view style = style_of(parameter);
        if (style == "**")
            frame.fail(problem::unsupported, "a function with **keywords", "Name its parameters.");
        std::optional<Value> value;
        if (style == "*") {
            value = compound(Value::Kind::Tuple, {std::exchange(next, call.args.end()), call.args.end()});
        } else if (style != "=" && next != call.args.end()) {
            value = *next++;
        }
        const auto keyword = std::find_if(keywords.begin(), keywords.end(),
                                          [&](const auto& pair) { return pair.first == parameter.text; });
        if (keyword != keywords.end() && style != "/" && style != "*") {
            if (value) refuse(fmt::format("got two values for '{}'", parameter.text));
            value = keyword->second;
            keywords.erase(keyword);
        }
        if (!value) value = default_of(frame, function, parameter.text);
        if (!value) refuse(fmt::format("is missing its argument '{}'", parameter.text));
        matched.emplace_back(parameter.text, is_top_level(function)
                                                 ? enforce(frame, *value, *function.home, parameter.text)
                                                 : *value);
    }
    if (next != call.args.end())
        refuse(fmt::format("takes {} positional arguments, and {} were given", next - call.args.begin(),
                           call.args.size()));
    if (!keywords.empty()) refuse(fmt::format("has no parameter '{}'", keywords.front().first));
    for (std::size_t index = 0; index < function.names.size(); ++index) {
        if (!function.names[index].starts_with('='))
            matched.emplace_back(function.names[index], function.parts[index]);
    }
    return matched;
}

/// A declared parameter stays a parameter, even where its argument is a constant.
bool is_passed(const Value& function, const std::string& parameter, const Value& argument,
               const Value& leaf) {
    const auto annotation = function.home->annotations.find(parameter);
    const bool declared = is_top_level(function) && annotation != function.home->annotations.end() &&
                          annotation->second.kind == syntax::Object::Kind::TypeString;
    return !leaf.is_constant() || (declared && argument.is_number());
}

Specialisation specialise(Frame& caller, const Value& function, const Arguments& arguments) {
    int depth = 0;
    for (const Frame* outer = &caller; outer != nullptr; outer = outer->caller, ++depth) {
        if (&outer->tree == function.tree && outer->signature == caller.calling)
            caller.fail(problem::recursion, function.text);
    }
    if (depth > base::limits::call_depth) {
        for (const Frame* outer = &caller; outer != nullptr; outer = outer->caller) {
            if (&outer->tree == function.tree) caller.fail(problem::recursion, function.text);
        }
        caller.fail(problem::too_deep, base::limits::call_depth);
    }
    Context& context = caller.context;
    const std::size_t operations_before = context.operations;
    Frame frame{context, *function.home, *function.tree, source_of(context, *function.home, *function.tree),
                &caller};
    frame.signature = caller.calling;
    std::vector<std::string> names;
    for (const auto& argument : arguments) names.push_back(argument.first);
    find_locals(frame, names);
    const auto typed = std::make_shared<ir::Function>(ir::Function{.name = function.text});
    frame.block = &typed->body;
    for (const auto& [name, value] : arguments) bind_parameter(frame, *typed, name, value);
    Value result = type_body(frame, *typed);
    if (context.finish_helper) context.finish_helper(*typed);
    return {typed, std::move(result), frame.has_effects, frame.deepest_block,
            context.operations - operations_before};
}

Value foreign_call(Frame& frame, const std::string& name, const Call& call) {
    if (!call.keywords.empty()) frame.fail(problem::bad_call, name, "is C, and takes no keywords");
    ir::Statement statement{.kind = ir::StatementKind::External, .text = name, .location = frame.location()};
    for (const Value& argument : call.args) {
        if (argument.is(Value::Kind::Pointer) || argument.is(Value::Kind::Array)) {
            const Type type =
                argument.is(Value::Kind::Array) ? argument.type.pointer(ir::Space::Private) : argument.type;
            if (type.pointers > 1) frame.expected("a number, or a pointer to numbers", argument);
            statement.args.push_back(bare_pointer(as_pointer(frame, argument, type)));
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

void mark_received(Frame& frame, const Value& value) {
    if (value.is(Value::Kind::Function)) frame.makes_closure[value.tree] = false;
    for (const Value& part : value.parts) mark_received(frame, part);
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

bool is_numbers(const Value& value) {
    const ir::Exprs leaves = leaves_of(value);
    return std::none_of(leaves.begin(), leaves.end(),
                        [](const ExprPtr& leaf) { return leaf->type.is_pointer(); });
}

/// Whether the function ends in `assert False`, so that falling off its end returns nothing that counts.
bool ends_in_failure(const Node& body) {
    if (body.children.empty()) return false;
    const Node& last = body.children.back();
    if (last.kind == Kind::If) return ends_in_failure(last[2]);
    return last.kind == Kind::Assert && last[0].kind == Kind::Constant &&
           last[0].literal == syntax::Literal(false);
}

/// The value that all the function's exits agree on. Its variables stand for the results.
Value join_exits(Frame& frame) {
    const MakeVariable make = [](const std::string& suffix, const Type& type, bool from_arguments) {
        return ir::variable("result" + suffix, type, false, from_arguments);
    };
    std::optional<Value> result;
    for (Exit& exit : frame.exits) {
        const LocationScope location(frame, *exit.node);
        const BlockScope scope(frame, *exit.code);
        if (&frame.tree == &frame.home.tree && frame.caller != nullptr)
            exit.value = enforce(frame, exit.value, frame.home, "return");
        if (exit.value.is(Value::Kind::Foreign) || exit.value.is(Value::Kind::Iterator))
            frame.expected("a value to return", exit.value);
        const Value so_far = result.value_or(exit.value);
        result = join_values(frame, so_far, exit.value, make);
        if (!result)
            frame.fail(problem::no_common_type, fmt::format("the result of '{}'", frame.source.function),
                       describe(so_far), describe(exit.value));
    }
    return result.value_or(Value{});
}

}  // namespace

const base::Source& source_of(Context& context, const syntax::Function& home, const Node& tree) {
    const std::string name = tree.kind == Kind::Lambda ? "<lambda>" : tree.text;
    return context.sources.try_emplace(&tree, base::Source{home.filename, name, home.first_line, &home.lines})
        .first->second;
}

void bind_parameter(Frame& frame, ir::Function& function, const std::string& name, Value value) {
    Local& local = frame.locals[frame.slots.at(name)];
    if (value.is(Value::Kind::Foreign) || value.is(Value::Kind::Iterator))
        frame.expected("a value for '" + name + "'", value);
    mark_received(frame, value);
    const bool reused = local.reassigned && value.is_number();
    for_each_leaf(value, [&](Value& leaf, const std::string& suffix) {
        leaf.quotient.clear();
        if (leaf.is_constant()) return;
        function.parameters.push_back(
            reused ? own_variable(local, suffix, leaf.expr->type, is_python_scalar(leaf))
                   : std::make_shared<ir::Variable>(ir::Variable{.name = name + suffix,
                                                                 .type = leaf.expr->type,
                                                                 .fixed = true,
                                                                 .from_arguments = is_python_scalar(leaf)}));
        leaf.expr = ir::read(function.parameters.back());
    });
    bind_name(frame, name, value);
}

Value type_body(Frame& frame, ir::Function& function) {
    note_entry(frame);
    if (frame.tree.kind == Kind::Lambda) {
        const Value value = closed(frame, expression(frame, frame.tree[1]));
        if (frame.caller == nullptr && !value.is(Value::Kind::None)) frame.fail(problem::kernel_returns);
        frame.exits.push_back({value, frame.emit_pending(), &frame.tree});
    } else {
        statements(frame, frame.tree[1]);
        Value last;
        if (!frame.exits.empty() && ends_in_failure(frame.tree[1]) && is_numbers(frame.exits.front().value))
            last = frame.exits.front().value;
        for_each_leaf(last, [](Value& leaf, const std::string&) {
            if (!leaf.is_constant()) leaf = number(ir::constant(leaf.expr->type, 0), leaf.weak);
        });
        if (frame.reachable) frame.exits.push_back({last, frame.emit_pending(), &frame.tree});
    }
    Value result = join_exits(frame);
    note_result(frame, result);
    const ir::Exprs leaves = leaves_of(result);
    for (const ExprPtr& leaf : leaves) {
        if (frame.owns_memory && leaf->type.is_pointer() &&
            leaf->type.pointee_space() == ir::Space::Private) {
            const LocationScope location(frame, *frame.exits.front().node);
            frame.fail(problem::misplaced_array, "a function cannot return its own private memory");
        }
        if (!ir::is_constant(leaf)) function.results.push_back(leaf->type);
    }
    for (const Exit& exit : frame.exits) {
        const LocationScope location(frame, *exit.node);
        ir::Statement leaving{.kind = ir::StatementKind::Return, .location = frame.location()};
        const ir::Exprs converted = converted_leaves(frame, exit.value, result);
        for (std::size_t index = 0; index < leaves.size(); ++index) {
            if (!ir::is_constant(leaves[index])) leaving.args.push_back(converted[index]);
        }
        exit.code->push_back(std::move(leaving));
    }
    resolve_pending(function.body);
    if (!function.body.empty() && function.body.back().kind == ir::StatementKind::Return &&
        function.results.empty())
        function.body.pop_back();
    return result;
}

Value call_function(Frame& frame, const Value& function, const Call& call) {
    Context& context = frame.context;
    Arguments arguments = match_arguments(frame, function, call);
    ir::Exprs passed;
    std::string key = fmt::format("{} {} {}", fmt::ptr(function.tree), ir::describe(context.real),
                                  ir::describe(context.weak_float));
    for (auto& [name, argument] : arguments) {
        const std::string& parameter = name;
        const Value whole = argument;
        for_each_leaf(argument, [&](Value& leaf, const std::string&) {
            if (!is_passed(function, parameter, whole, leaf)) return;
            passed.push_back(leaf.expr);
            const std::optional<Interval> narrow = leaf.narrow;
            leaf = unknown({leaf.expr->type, leaf.weak}, is_python_scalar(leaf));
            if (narrow) leaf.narrow = rounded_out(*narrow);
        });
        key += signature(argument);
    }
    auto found = context.specialisations.find(key);
    if (found == context.specialisations.end()) {
        frame.calling = key;
        found = context.specialisations.emplace(key, specialise(frame, function, arguments)).first;
    } else {
        frame.spend(found->second.operations);
    }
    note(frame, "callee", {}, key);
    const Specialisation& callee = found->second;
    frame.reach_depth(frame.block_depth + callee.block_depth);

    Value result = callee.result;
    const bool is_expression = !frame.tuned() && !callee.has_effects && callee.function->results.size() == 1;
    ir::Statement statement{.kind = ir::StatementKind::Invoke, .args = passed, .function = callee.function};
    for_each_leaf(result, [&](Value& leaf, const std::string& suffix) {
        if (leaf.is_constant()) return;
        if (is_expression) {
            leaf.expr = ir::make(
                {.op = Op::Invoke, .type = leaf.expr->type, .args = passed, .function = callee.function});
        } else {
            leaf.expr = ir::read(statement.targets.emplace_back(ir::variable(
                function.text + "_result" + suffix, leaf.expr->type, true, is_python_scalar(leaf))));
        }
    });
    if (callee.has_effects) {
        frame.emit_effect(std::move(statement));
    } else if (frame.tuned() || !statement.targets.empty()) {
        frame.emit(std::move(statement));
    }
    reopen(frame, result);
    return result;
}

Value call_expression(Frame& frame, const Node& node) {
    Value callee = expression(frame, node[0]);
    if (callee.is(Value::Kind::Builtin) && callee.text == "builtins.print") return print_call(frame, node);
    if (callee.is(Value::Kind::Builtin) && callee.text == "cl.ADDR") {
        if (node.children.size() != 2 || node[1].kind == Kind::Keyword)
            frame.fail(problem::bad_call, "ADDR", "takes 1 argument");
        return address_expression(frame, node[1]);
    }
    const OrderGuard order(frame);
    std::vector<const Node*> nodes, keywords;
    for (const Node* argument : children_of(node, 1)) {
        if (argument->kind == Kind::Keyword && argument->text.empty())
            frame.fail(problem::unsupported, "** in a call", "Pass each argument by name.");
        if (argument->kind == Kind::Keyword) keywords.push_back(argument);
        nodes.push_back(argument->kind == Kind::Keyword ? &(*argument)[0] : argument);
    }
    Call call{callee.text.substr(callee.text.rfind('.') + 1), operands(frame, nodes), {}, &node};
    order.protect(callee);
    for (Value& argument : call.args) argument = closed(frame, std::move(argument));
    for (std::size_t index = keywords.size(); index-- > 0; call.args.pop_back()) {
        call.keywords.emplace_back(keywords[index]->text, std::move(call.args.back()));
    }
    switch (callee.kind) {
        case Value::Kind::Function: return call_function(frame, closed(frame, std::move(callee)), call);
        case Value::Kind::Builtin:
        case Value::Kind::Type: return call_intrinsic(frame, callee, std::move(call));
        case Value::Kind::Foreign: return foreign_call(frame, callee.text, call);
        default: break;
    }
    if (!callee.is_number() || callee.expr->op != Op::Symbol)
        frame.expected("a function", callee, "Only functions and types can be called.");
    // A free name that is kept for the plain form.
    return number(convert(frame, foreign_call(frame, callee.expr->text, call), frame.context.real), true);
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
    function.parts = operands(frame, defaults);
    return function;
}

Value closed(Frame& frame, Value value) {
    std::vector<const Node*> closing;
    return close(frame, std::move(value), closing);
}

}  // namespace clary::sema
