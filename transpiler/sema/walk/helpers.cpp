#include "transpiler/sema/walk/helpers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "transpiler/ir/walk.hpp"
#include "transpiler/sema/access/objects.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/builtins/gradient_intrinsics.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/walk/arguments.hpp"
#include "transpiler/sema/walk/results.hpp"

namespace clary::sema {
namespace {

/// A declared parameter stays a parameter, even where its argument is a constant.
bool is_passed(const Value& function, const std::string& parameter, const Value& argument,
               const Value& leaf) {
    const auto annotation = function.home->annotations.find(parameter);
    const bool declared = is_top_level(function) && annotation != function.home->annotations.end() &&
                          annotation->second.kind == syntax::Object::Kind::TypeString;
    return !leaf.is_constant() || (declared && argument.is_number());
}

void refuse_recursion(Frame& caller, const Value& function) {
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
}

void mark_received(Frame& frame, const Value& value) {
    if (value.is(Value::Kind::Function)) frame.makes_closure[value.tree] = false;
    for (const Value& part : value.parts) mark_received(frame, part);
}

/// A call as the helper sees it, and what the caller passes for it.
struct Passing {
    Keywords arguments;
    ir::Exprs passed;
    std::vector<Handle> objects;  ///< The caller's tokens, in the order that they first appear.
    bool may_alias = false;
    std::string key;
};

bool passes_memory_twice(Frame& frame, const ir::Exprs& passed) {
    ir::Exprs pointers;
    std::ranges::copy_if(passed, std::back_inserter(pointers),
                         [](const ExprPtr& leaf) { return leaf->type.is_pointer(); });
    for (std::size_t second = 1; second < pointers.size(); ++second) {
        for (std::size_t first = 0; first < second; ++first) {
            if (may_alias(frame, pointers[first], pointers[second], Arguments::AreDisjoint)) return true;
        }
    }
    return false;
}

Passing passing_for(Frame& frame, const Value& function, const Keywords& arguments) {
    const Context& context = frame.context;
    Passing passing{arguments};
    passing.key =
        fmt::format("{} {} {} {} {}", fmt::ptr(function.tree), ir::describe(context.real),
                    ir::describe(context.weak_float), context.elastic_length, context.launch.may_overlap);
    if (context.differentiates) passing.key += " differentiated";
    // Its faults point at the call.
    if (function.home->is_library && frame.tuned())
        passing.key += fmt::format(" {}:{}:{}", fmt::ptr(frame.location().source), frame.location().line,
                                   frame.location().column);
    for (auto& named : passing.arguments) {
        const Value whole = named.second;
        for_each_leaf(named.second, [&](Value& leaf, const std::string&) {
            if (!is_passed(function, named.first, whole, leaf)) return;
            passing.passed.push_back(leaf.expr);
            const Value given = leaf;
            leaf = unknown({leaf.expr->type, leaf.weak}, is_python_scalar(leaf));
            leaf.longest = given.longest;
            if (given.narrow) leaf.narrow = rounded_out(*given.narrow);
        });
        passing.key += signature(named.second);
        any_part(named.second, [&](const Value& part) {
            if (!part.identity) return false;
            if (std::ranges::count(passing.objects, part.identity) == 0)
                passing.objects.push_back(part.identity);
            passing.key += fmt::format(
                " #{}", std::ranges::find(passing.objects, part.identity) - passing.objects.begin());
            return false;
        });
    }
    passing.may_alias = passes_memory_twice(frame, passing.passed);
    if (passing.may_alias) passing.key += " aliased";
    return passing;
}

void rename_objects(Value& value, const std::function<Handle(const Handle&)>& renamed) {
    if (value.identity) value.identity = renamed(value.identity);
    for (Value& part : value.parts) rename_objects(part, renamed);
}

/// Binds a parameter to variables that the function receives.
void bind_parameter(Frame& frame, const std::string& name, Value value) {
    Local& local = frame.locals[frame.slots.at(name)];
    if (value.is(Value::Kind::Foreign) || value.is(Value::Kind::Iterator))
        frame.expected("a value for '" + name + "'", value,
                       value.is(Value::Kind::Iterator) ? "Make a list of it." : "");
    mark_received(frame, value);
    const bool reused = local.reassigned && value.is_number();
    for_each_leaf(value, [&](Value& leaf, const std::string& suffix) {
        leaf.quotient.clear();
        if (leaf.is_constant()) return;
        leaf.expr = ir::read(frame.parameters->emplace_back(
            reused ? own_variable(local, suffix, leaf.expr->type, is_python_scalar(leaf))
                   : std::make_shared<ir::Variable>(ir::Variable{.name = name + suffix,
                                                                 .type = leaf.expr->type,
                                                                 .fixed = true,
                                                                 .from_arguments = is_python_scalar(leaf)})));
    });
    bind_name(frame, name, value);
    // The object may be changed, and the name then given to another.
    for (const Handle& object : frame.objects) {
        if (const Value* found = find_object(value, object))
            bind_name(frame, hidden_name(object.get(), object->name), *found);
    }
}

/// Turns into parameters what C does not let a function own or reach: memory that it returns, local memory,
/// and in the plain form the kernel's parameters.
std::vector<ir::VariablePtr> hoist(const Frame& frame, ir::Function& function, const Value& result) {
    const std::set<Handle> returned = handles_of(frame, result);
    std::vector<ir::VariablePtr> supplied;
    ir::Substitution parameters;
    const auto add = [&](const ExprPtr& expr) {
        const ir::VariablePtr& variable = expr->variable;
        if (!variable || parameters.contains(variable.get())) return;
        const bool is_kernels = !frame.tuned() && (variable->parameter >= 0 || variable->step >= 0);
        if (!is_kernels && !(is_owned(variable) &&
                             (returned.contains(variable) || variable->type.space == ir::Space::Local)))
            return;
        supplied.push_back(variable);
        parameters[variable.get()] = ir::read(function.parameters.emplace_back(std::make_shared<ir::Variable>(
            ir::Variable{.name = variable->name, .type = variable->type, .fixed = true})));
    };
    ir::for_each_expr(function.body, add);
    for (const ExprPtr& leaf : leaves_of(result)) {
        if (leaf->variable && is_owned(leaf->variable)) add(leaf);
    }
    if (!supplied.empty())
        ir::transform(function.body, [&](const ExprPtr& expr) {
            return expr->variable ? ir::substitute(expr, parameters) : expr;
        });
    return supplied;
}

Specialisation specialise(Frame& caller, const Value& function, const Passing& passing) {
    refuse_recursion(caller, function);
    Context& context = caller.context;
    const std::size_t operations_before = context.operations;
    Frame frame{context, *function.home, *function.tree, source_of(context, *function.home, *function.tree),
                &caller};
    frame.signature = caller.calling;
    frame.parameters_may_alias = passing.may_alias;
    if (function.home->is_library) frame.pinned_location = caller.location();
    std::vector<std::string> names;
    for (const auto& argument : passing.arguments) names.push_back(argument.first);
    find_locals(frame, names);
    for (const Handle& object : passing.objects)
        add_hidden_local(frame, frame.objects.emplace_back(new_identity(object->name)).get(), object->name);

    const auto typed = std::make_shared<ir::Function>(ir::Function{.name = function.text});
    frame.block = &typed->body;
    frame.parameters = &typed->parameters;
    Specialisation made{typed};
    for (const auto& [name, given] : passing.arguments) {
        Value& value = made.arguments.emplace_back(given);
        rename_objects(value, [&](const Handle& object) {
            return frame.objects[std::ranges::find(passing.objects, object) - passing.objects.begin()];
        });
        bind_parameter(frame, name, value);
    }
    for (std::size_t index = 0; index < passing.passed.size(); ++index)
        frame.note_flow(typed->parameters[index], passing.passed[index]);

    made.result = type_body(frame, *typed);
    made.supplied = hoist(frame, *typed, made.result);
    if (context.finish_helper) context.finish_helper(*typed);
    for (const Handle& handle : handles_of(frame, made.result)) {
        if (frame.stand_ins.contains(handle)) made.origins[handle] = origins_of(frame, handle);
    }
    made.has_effects = frame.has_effects;
    made.block_depth = frame.deepest_block;
    made.operations = context.operations - operations_before;
    made.objects = std::move(frame.objects);
    made.written = std::move(frame.written);
    made.needs = std::move(frame.needs);
    return made;
}

/// What the handles of a specialisation are at one call.
class CallersHandles {
public:
    CallersHandles(Frame& frame, const Specialisation& callee, const Passing& passing) : frame_(frame) {
        for (std::size_t index = 0; index < passing.passed.size(); ++index) {
            if (passing.passed[index]->type.is_pointer())
                known_[callee.function->parameters[index]] = roots_of(frame, passing.passed[index]);
        }
        for (std::size_t index = 0; index < callee.objects.size(); ++index)
            known_[callee.objects[index]] = {passing.objects[index]};
    }

    /// What the helper made is made anew for each call.
    const std::set<Handle>& all(const Handle& handle) {
        const auto [entry, is_new] = known_.try_emplace(handle);
        if (is_new)
            entry->second = {is_owned(handle) ? reserve_like(frame_, *handle)
                             : handle->fixed  ? handle
                                              : new_identity(handle->name)};
        return entry->second;
    }

    const Handle& one(const Handle& handle) { return *all(handle).begin(); }

private:
    Frame& frame_;
    std::map<Handle, std::set<Handle>> known_;
};

/// What a call passes for the parameters that an integer of the callee is worked out from.
ir::Exprs arguments_behind(const Frame& frame, const ir::Function& callee, const ExprPtr& number,
                           const ir::Exprs& passed) {
    ir::Exprs found;
    ir::VariableSet seen;
    for (ir::Exprs pending{number}; !pending.empty();) {
        const ExprPtr next = pending.back();
        pending.pop_back();
        ir::for_each_expr(next, [&](const ExprPtr& part) {
            if (part->op == Op::Load || part->op == Op::GridId) found.push_back(ir::grid_id(0));
            if (!part->variable || !seen.insert(part->variable.get()).second) return;
            const auto parameter = std::ranges::find(callee.parameters, part->variable);
            const auto sources = frame.context.flows.find(part->variable);
            if (parameter != callee.parameters.end() || sources == frame.context.flows.end())
                return found.push_back(parameter != callee.parameters.end()
                                           ? passed[parameter - callee.parameters.begin()]
                                           : part);
            pending.insert(pending.end(), sources->second.begin(), sources->second.end());
        });
    }
    return found;
}

/// Emits the call, and gives the callee's result over the caller's variables.
Value invoke(Frame& frame, const Specialisation& callee, const std::string& name, ir::Exprs passed,
             CallersHandles& handles) {
    const std::vector<bool> is_returned = returned_leaves(callee.result);
    const ir::Exprs leaves = leaves_of(callee.result);
    ir::Substitution known;
    for (std::size_t index = 0; index < passed.size(); ++index) {
        const ir::VariablePtr& parameter = callee.function->parameters[index];
        for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
            if (!is_returned[leaf] && leaves[leaf]->variable == parameter)
                known[parameter.get()] = passed[index] =
                    frame.freeze(strong(passed[index]), parameter->name).expr;
        }
    }
    bool fills_memory = false;
    for (const ir::VariablePtr& supplied : callee.supplied) {
        fills_memory = fills_memory || is_owned(supplied);
        passed.push_back(ir::read(is_owned(supplied) ? handles.one(supplied) : supplied));
    }
    const bool is_expression =
        !frame.tuned() && !callee.has_effects && !fills_memory && callee.function->results.size() == 1;
    ir::Statement statement{.kind = ir::StatementKind::Invoke, .args = passed, .function = callee.function};
    Value result = callee.result;
    rename_objects(result, [&](const Handle& object) { return handles.one(object); });
    std::size_t next = 0;
    for_each_leaf(result, [&](Value& leaf, const std::string& suffix) {
        const ExprPtr own = leaf.expr;
        if (!is_returned[next++]) {
            leaf.expr = own->variable && is_owned(own->variable) ? ir::read(handles.one(own->variable))
                                                                 : ir::substitute(own, known);
        } else if (is_expression) {
            leaf.expr =
                ir::make({.op = Op::Invoke, .type = own->type, .args = passed, .function = callee.function});
        } else {
            // The suffix starts with the position in the tuple of outcomes.
            const ir::VariablePtr target =
                ir::variable(name + "_result" + suffix.substr(suffix.starts_with("_0") ? 2 : 0), own->type,
                             true, is_python_scalar(leaf));
            leaf.expr = ir::read(statement.targets.emplace_back(target));
            for (const ExprPtr& source : own->type.is_integer()
                                             ? arguments_behind(frame, *callee.function, own, passed)
                                             : ir::Exprs{})
                frame.note_flow(target, source);
            for (const Handle& root : roots_of(frame, own)) {
                for (const Handle& outer : handles.all(root)) frame.note_flow(target, ir::read(outer));
            }
        }
    });
    if (callee.has_effects) {
        frame.emit_effect(std::move(statement));
    } else if (frame.tuned() || fills_memory || !statement.targets.empty()) {
        frame.emit(std::move(statement));
    }
    return result;
}

Value call_with(Frame& frame, const Value& function, const Keywords& arguments) {
    Context& context = frame.context;
    const Passing passing = passing_for(frame, function, arguments);
    auto found = context.specialisations.find(passing.key);
    if (found == context.specialisations.end()) {
        frame.calling = passing.key;
        found = context.specialisations.emplace(passing.key, specialise(frame, function, passing)).first;
    } else {
        frame.spend(found->second.operations);
    }
    note(frame, Role::Callee, {}, passing.key);
    const Specialisation& callee = found->second;
    frame.reach_depth(frame.block_depth + callee.block_depth);
    for (const auto& [position, need] : callee.needs) specialise_on(frame, passing.passed[position], need);

    CallersHandles handles(frame, callee, passing);
    for (const Handle& written : callee.written) {
        for (const Handle& changed : handles.all(written)) {
            for (const auto& argument : arguments)
                require_unaffected(frame, argument.second, changed, changed->name);
            before_change(frame, changed, changed->name);
        }
    }
    Value outcome = invoke(frame, callee, function.text, passing.passed, handles);
    for (const auto& [handle, origins] : callee.origins) {
        const Handle own = handles.one(handle);
        frame.stand_ins[own].key = {function.tree, {}};
        for (const Handle& origin : origins) {
            const std::set<Handle>& outer = handles.all(origin);
            frame.stand_ins[own].origins.insert(outer.begin(), outer.end());
        }
    }
    for (const Value& object : std::span(outcome.parts).subspan(1))
        replace_object(frame, object, object.identity->name);
    return std::move(outcome.parts[0]);
}

}  // namespace

const base::Source& source_of(Context& context, const syntax::Function& home, const Node& tree) {
    const std::string name = tree.kind == syntax::Kind::Lambda ? "<lambda>" : tree.text;
    return context.sources.try_emplace(&tree, base::Source{home.filename, name, home.first_line, &home.lines})
        .first->second;
}

Value call_function(Frame& frame, const Value& function, const Call& call) {
    const Keywords arguments = match_arguments(frame, function, call);
    const auto call_it = [&](const Keywords& passed) { return call_with(frame, function, passed); };
    const bool has_pullback = is_top_level(function) && function.home->returns_pullback;
    return has_pullback ? call_with_pullback(frame, function, arguments, call_it) : call_it(arguments);
}

}  // namespace clary::sema
