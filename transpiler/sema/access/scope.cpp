#include "transpiler/sema/access/scope.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <span>

#include "transpiler/base/limits.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;
using Names = std::vector<std::string>;

void add_targets(const Node& target, Names& names) {
    if (target.kind == Kind::Name) names.push_back(target.text);
    if (target.kind != Kind::Tuple && target.kind != Kind::Starred) return;
    for (const Node& item : target.children) add_targets(item, names);
}

/// The names that the code assigns, and those whose address it takes.
void scan_body(const Node& node, Names& assigned, Names& addressed) {
    switch (node.kind) {
        case Kind::FunctionDef: assigned.push_back(node.text); return;
        case Kind::Lambda: return;
        case Kind::Assign:
            for (std::size_t index = 1; index < node.children.size(); ++index)
                add_targets(node[index], assigned);
            break;
        case Kind::AugAssign:
        case Kind::AnnAssign:
        case Kind::For:
        case Kind::NamedExpr: add_targets(node[0], assigned); break;
        case Kind::Pattern:
            if (node.text == "as") add_targets(node[0], assigned);
            break;
        case Kind::Call:
            if (node[0].text == "ADDR" && node.children.size() == 2 && node[1].kind == Kind::Name)
                addressed.push_back(node[1].text);
            break;
        default: break;
    }
    for (const Node& child : node.children) scan_body(child, assigned, addressed);
}

void add_read_names(const Node& node, std::set<std::string>& names) {
    if (node.kind == Kind::Name) names.insert(node.text);
    if (node.kind == Kind::Comprehension) {
        std::set<std::string> inner;
        for (const Node& child : node.children) add_read_names(child, inner);
        for (const Node& clause : std::span(node.children).subspan(1)) {
            for (const std::string& name : names_in_target(clause[0])) inner.erase(name);
        }
        names.merge(inner);
        return add_read_names(node[1][1], names);
    }
    if (node.kind == Kind::FunctionDef || node.kind == Kind::Lambda) {
        names.merge(free_names(node));
        return add_read_names(node[0], names);
    }
    for (const Node& child : node.children) add_read_names(child, names);
}

void refuse_cut_tree(Frame& frame, const Node& node) {
    if (node.kind == Kind::Unsupported && node.text == "TooDeep") {
        frame.node = &node;
        frame.fail(problem::too_deep, base::limits::syntax_depth);
    }
    for (const Node& child : node.children) refuse_cut_tree(frame, child);
}

Local& local_named(Frame& frame, const std::string& name) {
    const auto [entry, is_new] = frame.slots.try_emplace(name, frame.locals.size());
    if (is_new) frame.locals.push_back({.name = name});
    return frame.locals[entry->second];
}

void add_comprehension_locals(Frame& frame, const Node& node) {
    if (node.kind == Kind::Comprehension) {
        for (const char* name : {"total", "found"}) add_hidden_local(frame, &node, name);
    } else if (node.kind == Kind::Clause) {
        for (const std::string& name : names_in_target(node[0])) add_hidden_local(frame, &node, name);
    }
    for (const Node& child : node.children) add_comprehension_locals(frame, child);
}

void refuse_unbindable(Frame& frame, const Value& value) {
    if (value.is(Value::Kind::Foreign)) frame.expected("a value", value);
    if (value.is(Value::Kind::Iterator))
        frame.fail(problem::unsupported, "a stored iterator",
                   "Write it where it is used, or make a list of it.");
    for (const Value& part : value.parts) refuse_unbindable(frame, part);
}

void assign_cell(Frame& frame, Local& local, const Value& value) {
    if (!local.cell) {
        const Type type = local.declared && !local.declared->is_pointer() ? *local.declared
                          : value.is(Value::Kind::Pointer)                ? value.type
                                                                          : concrete(frame, value)->type;
        local.cell = make_cell(frame, local.name,
                               type.scalar == Scalar::Float16 && type.is_number() ? ir::float32 : type);
    }
    // The caller cannot see this store.
    const bool had_effects = frame.has_effects;
    write_through(frame, *local.cell, weak_integer(0), value, local.name);
    frame.has_effects = had_effects;
}

/// Moves the leaves that could change into the local's own variables, all at once.
void take_leaves(Frame& frame, Local& local, Value& value) {
    std::vector<std::pair<ir::VariablePtr, ExprPtr>> moves;
    const auto take = [&](Value& leaf, const std::string& suffix) {
        if (is_settled(leaf.expr) && !(local.declared && leaf.is_number() && suffix.empty())) return;
        const ir::VariablePtr target = own_variable(local, suffix, leaf.expr->type, is_python_scalar(leaf));
        const bool overwritten = ir::any_expr(leaf.expr, [&](const ir::Expr& part) {
            return part.variable && std::any_of(moves.begin(), moves.end(), [&](const auto& move) {
                       return move.first == part.variable;
                   });
        });
        if (leaf.expr->variable != target) {
            moves.emplace_back(target, overwritten ? ir::let(*frame.block, "next_" + target->name, leaf.expr,
                                                             frame.location())
                                                   : leaf.expr);
        }
        leaf.expr = ir::read(target);
    };
    // The operands of a rule repeat each other, and lie deep in it.
    std::vector<std::pair<ExprPtr, ExprPtr>> taken;
    const bool is_deferred = value.is_deferred();
    for_each_leaf(value, [&](Value& leaf, const std::string& suffix) {
        if (is_deferred && !is_settled(leaf.expr)) {
            const auto same = std::ranges::find_if(
                taken, [&](const auto& pair) { return ir::same(pair.first, leaf.expr); });
            if (same != taken.end()) return void(leaf.expr = same->second);
            const ExprPtr source = leaf.expr;
            leaf.quotient.clear();
            take(leaf, fmt::format("_{}", taken.size()));
            return void(taken.emplace_back(source, leaf.expr));
        }
        take(leaf, suffix);
        for (std::size_t index = 0; index < leaf.quotient.size(); ++index) {
            take(leaf.quotient[index], suffix + (index == 0 ? "_dividend" : "_divisor"));
        }
    });
    for (const auto& [target, source] : moves) frame.emit(ir::assign(target, source));
}

}  // namespace

void find_locals(Frame& frame, const std::vector<std::string>& captured) {
    refuse_cut_tree(frame, frame.tree);
    Names assigned, addressed;
    scan_body(frame.tree[1], assigned, addressed);
    for (const Node& parameter : frame.tree[0].children) local_named(frame, parameter.text);
    for (const std::string& name : captured) local_named(frame, name);
    for (const std::string& name : assigned) local_named(frame, name).reassigned = true;
    for (const std::string& name : addressed) {
        if (frame.slots.contains(name)) local_named(frame, name).addressed = true;
    }
    add_comprehension_locals(frame, frame.tree[1]);
    if (!frame.context.request.unit.classes.empty())
        local_named(frame, std::string(new_instance_local)).name = "instance";
    frame.bindings.assign(frame.locals.size(), nullptr);
}

std::string hidden_name(const void* owner, const std::string& name) {
    return fmt::format("{} {}", name, owner);
}

void add_hidden_local(Frame& frame, const void* owner, const std::string& name) {
    local_named(frame, hidden_name(owner, name)).name = name;
    frame.bindings.resize(frame.locals.size());
}

std::vector<std::string> names_in_target(const Node& target) {
    Names names;
    add_targets(target, names);
    return names;
}

std::set<std::string> free_names(const Node& function) {
    Names own, addressed;
    scan_body(function[1], own, addressed);
    for (const Node& parameter : function[0].children) own.push_back(parameter.text);
    std::set<std::string> names;
    add_read_names(function[1], names);
    for (const std::string& name : own) names.erase(name);
    return names;
}

ir::VariablePtr own_variable(Local& local, const std::string& suffix, const Type& type, bool from_arguments) {
    const std::string name = local.name + suffix;
    for (const ir::VariablePtr& known : local.variables) {
        if (known->type == type && known->name == name && known->from_arguments == from_arguments)
            return known;
    }
    return local.variables.emplace_back(ir::variable(name, type, false, from_arguments));
}

const Binding* new_binding(Frame& frame, Binding binding) {
    return &frame.binding_store.emplace_back(std::move(binding));
}

void declare(Frame& frame, const std::string& name, const Type& type) {
    Local& local = frame.locals[frame.slots.at(name)];
    if (local.declared && *local.declared != type)
        frame.fail(problem::redeclared, name, ir::describe(*local.declared), ir::describe(type));
    local.declared = type;
}

void assign_name(Frame& frame, const std::string& name, Value value) {
    const std::size_t slot = frame.slots.at(name);
    Local& local = frame.locals[slot];
    if (local.annotated && value.is_float() && local.declared->is_integer()) {
        frame.expected(fmt::format("{} for '{}'", ir::describe(*local.declared), name), value,
                       "Use int(), or change the annotation.");
    }
    if (local.declared) value = convert_to_named(frame, value, *local.declared);
    refuse_unbindable(frame, value);
    if (!value.is(Value::Kind::Number)) value = held(frame, std::move(value), local.name);
    if (local.cell || (local.addressed && (value.is_number() || value.is(Value::Kind::Pointer)))) {
        assign_cell(frame, local, value);
        value = {};
    }
    take_leaves(frame, local, value);
    frame.bindings[slot] = new_binding(frame, {std::move(value)});
    note_variable(frame, Role::Assigned, slot);
}

void rebind(Frame& frame, std::size_t slot, Value value) {
    take_leaves(frame, frame.locals[slot], value);
    frame.bindings[slot] = new_binding(frame, {std::move(value), frame.bindings[slot]->maybe_unassigned});
    note_variable(frame, Role::Merged, slot);
}

void bind_name(Frame& frame, const std::string& name, const Value& value) {
    const std::size_t slot = frame.slots.at(name);
    if (frame.locals[slot].addressed || frame.locals[slot].declared) return assign_name(frame, name, value);
    frame.bindings[slot] = new_binding(frame, {value});
}

Value read_local(Frame& frame, const std::string& name) {
    const std::size_t slot = frame.slots.at(name);
    const Local& local = frame.locals[slot];
    const Binding* binding = frame.bindings[slot];
    if (binding == nullptr) frame.fail(problem::unassigned, name);
    value_of_binding(frame, *binding, name);
    if (binding->maybe_unassigned && local.assigned_flag) {
        frame.check(
            ir::read(local.assigned_flag),
            {manifest::FaultKind::UnboundLocal,
             {fmt::format("cannot access local variable '{}' where it is not associated with a value", name)},
             fmt::format("whether '{}' is assigned", name)});
    }
    return local.cell ? read_through(frame, *local.cell, weak_integer(0), name) : binding->value;
}

Value address_of_local(Frame& frame, const std::string& name) {
    const Value value = read_local(frame, name);
    if (const auto& cell = frame.locals[frame.slots.at(name)].cell) return *cell;
    return as_pointer(frame, value, value.type.pointer(ir::Space::Private));
}

}  // namespace clary::sema
