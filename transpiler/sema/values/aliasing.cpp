#include "transpiler/sema/values/aliasing.hpp"

#include <algorithm>

#include "transpiler/sema/values/launch_facts.hpp"

namespace clary::sema {
namespace {

bool is_token(const Handle& handle) {
    return !handle->type.is_pointer();
}

/// Whether a caller could see a change to it.
bool is_callers(const Frame& frame, const Handle& handle) {
    return is_token(handle) ? std::ranges::count(frame.objects, handle) > 0
                            : !is_owned(handle) || handle->type.space == ir::Space::Local;
}

void add_handles(const Frame& frame, const Value& value, std::set<Handle>& handles) {
    if (value.identity) handles.insert(value.identity);
    if (value.expr && value.expr->type.is_pointer()) handles.merge(roots_of(frame, value.expr));
    for (const Value& part : value.parts) add_handles(frame, part, handles);
}

void keep_pointers_for(const Frame& frame, const Handle& handle, Lessons& remedy) {
    for (const Handle& origin : origins_of(frame, handle)) {
        const auto found = frame.stand_ins.find(origin);
        if (found != frame.stand_ins.end() && found->second.key) remedy.aliased.insert(*found->second.key);
    }
}

/// Whether one of two different handles is a stand-in that may be the other.
bool may_stand_for(Frame& frame, const Handle& held, const Handle& changed) {
    if (held == changed || held == frame.spared) return false;
    if (!frame.stand_ins.contains(held) && !frame.stand_ins.contains(changed)) return false;
    const std::set<Handle> others = origins_of(frame, changed);
    return std::ranges::any_of(origins_of(frame, held), [&](const Handle& origin) {
        return std::ranges::any_of(others, [&](const Handle& other) {
            return may_alias(frame, origin, other, Arguments::AskTheLaunch);
        });
    });
}

/// What typing would have to learn for the value to outlive the change. None if it does already.
std::optional<Lessons> harm_to(Frame& frame, const Value& value, const Handle& changed) {
    Lessons remedy;
    bool is_harmed = false;
    any_part(value, [&](const Value& part) {
        if (!part.is_deferred() || !remedy.stored.empty()) return false;
        for (const Handle& read : handles_of(frame, part)) {
            if (may_alias(frame, read, changed, Arguments::AskTheLaunch)) remedy.stored.insert(part.tree);
        }
        return false;
    });
    for (const Handle& held : frame.stand_ins.empty() ? std::set<Handle>{} : handles_of(frame, value)) {
        if (!may_stand_for(frame, held, changed)) continue;
        is_harmed = true;
        keep_pointers_for(frame, held, remedy);
        keep_pointers_for(frame, changed, remedy);
    }
    return is_harmed || !remedy.stored.empty() ? std::optional(remedy) : std::nullopt;
}

std::string changed_since(const std::string& held, const std::string& changed) {
    return fmt::format("on some paths only, {} shares its contents with '{}', which has changed since", held,
                       changed);
}

}  // namespace

const Handle& any_memory(ir::Space space) {
    static const auto all = [] {
        std::map<ir::Space, Handle> made;
        for (const ir::Space each :
             {ir::Space::Private, ir::Space::Global, ir::Space::Constant, ir::Space::Local})
            made[each] = std::make_shared<ir::Variable>(
                ir::Variable{.name = "memory", .type = ir::int32.pointer(each), .fixed = true});
        return made;
    }();
    return all.at(space);
}

std::set<Handle> roots_of(const Frame& frame, const ExprPtr& pointer) {
    std::set<Handle> roots, seen;
    for (ir::Exprs pending{pointer}; !pending.empty();) {
        const ExprPtr expr = pending.back();
        pending.pop_back();
        if (!expr->type.is_pointer()) continue;
        const Handle& variable = expr->variable;
        if (variable && variable->fixed) {
            roots.insert(variable);
        } else if (expr->op == Op::Load || expr->op == Op::Invoke ||
                   (variable && !frame.context.flows.contains(variable))) {
            roots.insert(any_memory(expr->type.space));
        } else if (!variable || seen.insert(variable).second) {
            const ir::Exprs& sources = variable ? frame.context.flows.at(variable) : expr->args;
            pending.insert(pending.end(), sources.begin(), sources.end());
        }
    }
    return roots;
}

std::set<Handle> handles_of(const Frame& frame, const Value& value) {
    std::set<Handle> handles;
    add_handles(frame, value, handles);
    return handles;
}

std::set<Handle> origins_of(const Frame& frame, const Handle& handle) {
    std::set<Handle> origins;
    for (std::vector pending{handle}; !pending.empty();) {
        const Handle next = pending.back();
        pending.pop_back();
        const auto found = frame.stand_ins.find(next);
        if (origins.insert(next).second && found != frame.stand_ins.end())
            pending.insert(pending.end(), found->second.origins.begin(), found->second.origins.end());
    }
    return origins;
}

bool may_alias(Frame& frame, const Handle& a, const Handle& b, Arguments arguments) {
    if (is_token(a) || is_token(b)) return a == b;
    const ir::Space space = a->type.space;
    if (space != b->type.space || space == ir::Space::Constant) return false;
    if (a == b || a == any_memory(space) || b == any_memory(space)) return true;
    if (is_owned(a) || is_owned(b)) return false;
    // A helper may be passed the very array that it also captures.
    if (frame.parameters_may_alias || (a->parameter < 0) != (b->parameter < 0)) return true;
    if (a->type.space != ir::Space::Global || arguments == Arguments::AreDisjoint) return false;
    return arguments == Arguments::MayOverlap || !arguments_are_disjoint(frame);
}

bool may_alias(Frame& frame, const ExprPtr& a, const ExprPtr& b, Arguments arguments) {
    const std::set<Handle> others = roots_of(frame, b);
    return std::ranges::any_of(roots_of(frame, a), [&](const Handle& root) {
        return std::ranges::any_of(
            others, [&](const Handle& other) { return may_alias(frame, root, other, arguments); });
    });
}

void before_change(Frame& frame, const Handle& changed, const std::string& name) {
    if (is_callers(frame, changed)) frame.written.insert(changed);
    if (frame.stand_ins.empty() && !frame.context.has_rules) return;
    for (const Handle& origin : origins_of(frame, changed)) {
        if (origin == changed || !is_callers(frame, origin)) continue;
        Lessons remedy;
        keep_pointers_for(frame, changed, remedy);
        frame.learn(std::move(remedy));
        frame.fail(
            problem::uncertain_alias,
            fmt::format("'{}' is changed in place, and on some paths only, that would also change '{}'", name,
                        origin->name));
    }
    for (std::size_t slot = 0; slot < frame.bindings.size(); ++slot) {
        const Binding* binding = frame.bindings[slot];
        if (binding == nullptr || binding->value.parts.empty()) continue;
        if (std::optional<Lessons> remedy = harm_to(frame, binding->value, changed)) {
            frame.bindings[slot] = &frame.binding_store.emplace_back(
                Binding{.conflict = {changed_since("'" + frame.locals[slot].name + "'", name)},
                        .problem = &problem::uncertain_alias,
                        .remedy = std::move(*remedy)});
        }
    }
}

void require_unaffected(Frame& frame, const Value& value, const Handle& changed, const std::string& name) {
    if (std::optional<Lessons> remedy = harm_to(frame, value, changed)) {
        frame.learn(std::move(*remedy));
        frame.fail(problem::uncertain_alias, changed_since("an argument", name));
    }
}

const Value& value_of_binding(Frame& frame, const Binding& binding, const std::string& name) {
    if (binding.conflict.empty()) return binding.value;
    frame.learn(binding.remedy);
    if (binding.problem != nullptr) frame.fail(*binding.problem, binding.conflict[0]);
    frame.fail(problem::no_common_type, "'" + name + "'", binding.conflict[0], binding.conflict[1]);
}

}  // namespace clary::sema
