#include "transpiler/sema/walk/results.hpp"

#include <algorithm>

#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/arrays/elements.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/type_names.hpp"
#include "transpiler/sema/walk/calls.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/statements.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;

void find_last_statements(const Node& block, std::set<const Node*>& found) {
    if (block.children.empty()) return;
    const Node& last = block.children.back();
    found.insert(&last);
    for (const Node& child : last.children) {
        if (last.kind == Kind::If && child.kind == Kind::Block) find_last_statements(child, found);
        if (child.kind == Kind::Case) find_last_statements(child[2], found);
    }
}

void add_returned(const Value& value, bool is_in_array, std::vector<bool>& returned) {
    if (value.is(Value::Kind::Number)) {
        const ir::VariablePtr& variable = value.expr->variable;
        returned.push_back(!value.is_constant() &&
                           !(variable && (is_owned(variable) || (is_in_array && variable->fixed))));
    }
    for (const Value& part : value.parts) add_returned(part, is_in_array || value.is_array(), returned);
}

/// A value of the same form that is safe to use after a fault.
Value harmless(Frame& frame, Value value) {
    if (value.is(Value::Kind::Number))
        return is_settled(value.expr) ? value : number(ir::constant(value.expr->type, 0), value.weak);
    const bool loses_memory = value.is(Value::Kind::Array) && !is_settled(array_parts(value).base);
    for (Value& part : value.parts) part = harmless(frame, std::move(part));
    return loses_memory ? guarded(frame, std::move(value), ir::truth(false)) : value;
}

/// What one exit gives: its value, and the changed objects as they are there.
Value outcome_of(Frame& frame, const Exit& exit) {
    Value value = exit.value;
    if (&frame.tree == &frame.home.tree && frame.caller != nullptr)
        value = enforce(frame, value, frame.home, "return");
    if (value.is(Value::Kind::Foreign) || value.is(Value::Kind::Iterator))
        frame.expected("a value to return", value);
    Value outcome = compound(Value::Kind::Tuple, {value});
    for (const Handle& object : frame.objects) {
        if (frame.written.contains(object))
            outcome.parts.push_back(value_of_binding(
                frame, *exit.bindings[frame.slots.at(hidden_name(object.get(), object->name))],
                object->name));
    }
    return outcome;
}

/// The outcome that all the function's exits agree on. Its variables stand for the results.
Value join_exits(Frame& frame, JoinPoint point) {
    const MakeVariable make = [](const std::string& suffix, const Type& type, bool from_arguments) {
        return ir::variable("result" + suffix, type, false, from_arguments);
    };
    const bool only_fails = std::ranges::all_of(frame.exits, &Exit::has_failed);
    std::stable_partition(frame.exits.begin(), frame.exits.end(),
                          [](const Exit& exit) { return !exit.has_failed; });
    std::optional<Value> joined;
    for (Exit& exit : frame.exits) {
        const LocationScope location(frame, *exit.node);
        const BlockScope scope(frame, *exit.code);
        exit.value = exit.has_failed && !only_fails ? harmless(frame, *joined) : outcome_of(frame, exit);
        if (!joined) joined = exit.value;
        for (std::size_t index = 0; index < joined->parts.size(); ++index) {
            const Value &so_far = joined->parts[index], &own = exit.value.parts[index];
            std::optional<Value> part =
                join_values(frame, so_far, own, make, {point, {&frame.tree, {}}, "result", index});
            if (!part)
                frame.fail(problem::no_common_type, fmt::format("the result of '{}'", frame.source.function),
                           describe(so_far), describe(own));
            joined->parts[index] = std::move(*part);
        }
    }
    return joined.value_or(compound(Value::Kind::Tuple, {Value{}}));
}

}  // namespace

std::vector<bool> returned_leaves(const Value& result) {
    std::vector<bool> returned;
    add_returned(result, false, returned);
    return returned;
}

void leave_function(Frame& frame, const Value& value, bool has_failed) {
    if (frame.caller == nullptr && !value.is(Value::Kind::None)) frame.fail(problem::kernel_returns);
    const Value kept = held(frame, closed(frame, value), "result");
    frame.exits.push_back({kept, frame.emit_pending(), frame.node, frame.bindings, has_failed});
    frame.reachable = false;
}

Value type_body(Frame& frame, ir::Function& function) {
    note_entry(frame);
    if (frame.tree.kind == Kind::Lambda) {
        leave_function(frame, expression(frame, frame.tree[1], ZeroD::Keep));
    } else {
        find_last_statements(frame.tree[1], frame.last_statements);
        statements(frame, frame.tree[1]);
        if (frame.reachable) leave_function(frame, {});
    }

    const JoinPoint point = frame.join_points++;
    Value outcome = join_exits(frame, point);
    note_result(frame, outcome.parts[0]);
    for (const Handle& root : handles_of(frame, outcome)) {
        if (!is_owned(root) || !root->cell) continue;
        const LocationScope location(frame, *frame.exits.front().node);
        frame.fail(problem::misplaced_array, "a function cannot return the address of its own variable");
    }
    const ir::Exprs leaves = leaves_of(outcome);
    const std::vector<bool> is_returned = returned_leaves(outcome);
    for (std::size_t index = 0; index < leaves.size(); ++index) {
        if (is_returned[index]) function.results.push_back(leaves[index]->type);
    }
    for (const Exit& exit : frame.exits) {
        const LocationScope location(frame, *exit.node);
        const BlockScope scope(frame, *exit.code, 0);
        ir::Statement leaving{.kind = ir::StatementKind::Return};
        const ir::Exprs converted = converted_leaves(frame, exit.value, outcome, point);
        for (std::size_t index = 0; index < leaves.size(); ++index) {
            if (is_returned[index]) leaving.args.push_back(converted[index]);
        }
        frame.emit(std::move(leaving));
    }
    resolve_pending(function.body);
    if (!function.body.empty() && function.body.back().kind == ir::StatementKind::Return &&
        function.results.empty())
        function.body.pop_back();
    return outcome;
}

}  // namespace clary::sema
