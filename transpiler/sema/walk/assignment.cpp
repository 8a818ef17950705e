#include "transpiler/sema/walk/assignment.hpp"

#include <algorithm>

#include "transpiler/base/words.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/access/objects.hpp"
#include "transpiler/sema/access/operations.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/arrays/stores.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/type_names.hpp"
#include "transpiler/sema/values/updates.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/names.hpp"
#include "transpiler/sema/walk/targets.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;

void declare_from(Frame& frame, const Node& target, const Node& source) {
    if (target.kind == Kind::Tuple && source.kind == Kind::Tuple &&
        target.children.size() == source.children.size()) {
        for (std::size_t index = 0; index < target.children.size(); ++index)
            declare_from(frame, target[index], source[index]);
    }
    if (target.kind == Kind::Name) frame.assigned_names[&source] = target.text;
    if (target.kind != Kind::Name || source.kind != Kind::Call || !is_free_name(frame, source[0])) return;
    const Value callee = expression(frame, source[0]);
    constexpr std::string_view prefix = "cl.new_";
    if (!callee.is(Value::Kind::Builtin) || !callee.text.starts_with(prefix)) return;
    const LocationScope location(frame, source);
    if (const std::optional<Type> type = type_named(callee.text.substr(prefix.size())))
        declare(frame, target.text, *type);
}

/// Whether assigning to `target` could change the value of `leaf`.
bool disturbs(const Frame& frame, const Node& target, const ExprPtr& leaf) {
    if (target.kind != Kind::Name) return true;
    const Local& local = frame.locals[frame.slots.at(target.text)];
    return (local.addressed && leaf->reads_memory) || ir::any_expr(leaf, [&](const ir::Expr& part) {
               return part.variable &&
                      std::count(local.variables.begin(), local.variables.end(), part.variable) > 0;
           });
}

void unpack(Frame& frame, const Node& target, const Value& value) {
    const LocationScope location(frame, target);
    std::vector<Value> items;
    const auto& targets = target.children;
    const auto starred = std::find_if(targets.begin(), targets.end(),
                                      [](const Node& node) { return node.kind == Kind::Starred; });
    if (value.is_array() && starred == targets.end() && !extent_of(value, 0).is_constant()) {
        const Value row = frame.share(value);
        const ExprPtr length = extent_of(row, 0).expr, wanted = ir::index_constant(std::ssize(targets));
        frame.check(
            ir::binary(Op::Equal, length, wanted),
            {manifest::FaultKind::Value, {"cannot unpack ", " values into ", " targets"}, "the length"},
            {length, wanted});
        const Sequence sequence = sequence_of(frame, row, "the row");
        for (std::size_t index = 0; index < targets.size(); ++index)
            items.push_back(sequence.item(ir::index_constant(static_cast<ir::Integer>(index))));
    } else {
        items = items_of(frame, value, "the unpacked value");
    }
    if (starred != targets.end() && items.size() + 1 >= targets.size()) {
        const auto first = items.begin() + (starred - targets.begin()),
                   last = items.end() - (targets.end() - starred - 1);
        const Value rest = compound(Value::Kind::Tuple, {first, last});
        items.insert(items.erase(first, last), rest);
    }
    if (items.size() != targets.size()) frame.fail(problem::bad_unpacking, items.size(), targets.size());
    for (std::size_t index = 1; index < items.size(); ++index) {
        const ir::Exprs leaves = leaves_of(items[index]);
        const bool at_risk = std::any_of(
            targets.begin(), targets.begin() + static_cast<std::ptrdiff_t>(index), [&](const Node& earlier) {
                return std::any_of(leaves.begin(), leaves.end(),
                                   [&](const ExprPtr& leaf) { return disturbs(frame, earlier, leaf); });
            });
        if (at_risk && items[index].is_deferred()) frame.learn({.stored = {items[index].tree}});
        if (at_risk)
            items[index] = frame.freeze(
                items[index], targets[index].kind == Kind::Name ? "next_" + targets[index].text : "next");
    }
    for (std::size_t index = 0; index < items.size(); ++index) {
        assign_to(frame, targets[index].kind == Kind::Starred ? targets[index][0] : targets[index],
                  items[index]);
    }
}

/// After `total = 0`, a long array may have one element, so `total += row` must make a new one.
bool may_still_be_number(Frame& frame, const Value& array, const std::string& name) {
    const std::set<Handle> roots = handles_of(frame, array);
    const auto is_or_was_number = [&](const Handle& root) {
        return std::ranges::any_of(origins_of(frame, root), [&](const Handle& origin) {
            return frame.stand_ins.contains(origin) && frame.stand_ins.at(origin).may_be_number;
        });
    };
    if (is_constant(shape_of(array)) || array.is_sliced || std::ranges::none_of(roots, is_or_was_number))
        return false;
    for (std::size_t slot = 0; slot < frame.bindings.size(); ++slot) {
        const Binding*& binding = frame.bindings[slot];
        const std::string& other = frame.locals[slot].name;
        if (binding == nullptr || other == name ||
            !std::ranges::any_of(handles_of(frame, binding->value),
                                 [&](const Handle& root) { return roots.contains(root); }))
            continue;
        binding = new_binding(
            frame, {.conflict = {fmt::format(
                        "on some paths only, '{}' is a number, which += would not change through '{}'", other,
                        name)},
                    .problem = &problem::uncertain_alias});
    }
    return true;
}

void augmented_assignment(Frame& frame, const Node& node) {
    Target target = target_of(frame, node[0]);
    const std::string name = frame.text_of(node[0].kind == Kind::Name ? node[0] : node[0][0]);
    const std::size_t first = frame.block->size();
    Value old = in_memory(frame, target.read());
    if (old.is_zero_d) {
        target = memory_target(frame, old, name);
        old = target.read();
    }
    const OrderGuard order(frame);
    const Value change = expression(frame, node[1]);
    Value saved = compound(Value::Kind::Tuple,
                           {old, target.reference.value_or(Value{}), target.index.value_or(Value{})});
    order.protect(saved);
    old = refreshed(frame, saved.parts[0]);
    if (old.is_list) refuse_growing_list(frame);
    if (old.is_array() && (target.reference || !may_still_be_number(frame, old, name))) {
        const std::optional<Value> index = target.index ? std::optional(saved.parts[2]) : std::nullopt;
        noted(frame, node, Role::Value, old);
        if (node.text != "@") return store_array(frame, old, index, node.text, change, name);
        return store_array(frame, old, index, {},
                           operate(frame, "@", index ? subscript(frame, old, *index, name) : old, change),
                           name);
    }
    if (target.reference) target = memory_target(frame, saved.parts[1], name);
    target.write(noted(frame, node, Role::Value,
                       with_rules_settled(frame, accumulate(frame, node.text, old, change))));
    if (target.reference || node[0].kind != Kind::Name) mark_updates(frame, first, name);
}

/// The name that a chain of subscripts and attributes starts from. Empty for any other expression.
std::string_view root_name(const Node& node) {
    if (node.kind == Kind::Subscript || node.kind == Kind::Attribute) return root_name(node[0]);
    return node.kind == Kind::Name ? std::string_view(node.text) : "";
}

/// The operator of what may be `a[k] = a[k] + v` or `t[:] = t + row`, or "min" or "max". Empty for any other
/// assignment.
std::string spelt_out_update(const Node& target, const Node& source) {
    if (target.kind == Kind::Tuple && source.kind == Kind::Tuple) {
        for (std::size_t index = 0; index < std::min(target.children.size(), source.children.size());
             ++index) {
            if (std::string op = spelt_out_update(target[index], source[index]); !op.empty()) return op;
        }
    }
    if (target.kind != Kind::Subscript && target.kind != Kind::Attribute) return {};
    const auto leads_to_target = [&](const Node& operand) {
        return root_name(operand) == root_name(target) || !spelt_out_update(target, operand).empty();
    };
    if (source.kind == Kind::BinOp && std::ranges::count(base::words("+ - * | & ^"), source.text) > 0)
        return leads_to_target(source[0]) || (source.text != "-" && leads_to_target(source[1])) ? source.text
                                                                                                : "";
    const bool picks =
        source.kind == Kind::Call &&
        std::ranges::count(base::words("min max minimum maximum fmin fmax"), source[0].text) > 0;
    if (!picks || std::none_of(source.children.begin() + 1, source.children.end(), leads_to_target))
        return {};
    return source[0].text.find("min") != std::string::npos ? "min" : "max";
}

bool is_same_syntax(const Node& a, const Node& b) {
    return a.kind == b.kind && a.text == b.text && a.literal == b.literal &&
           std::ranges::equal(a.children, b.children, is_same_syntax);
}

void plain_assignment(Frame& frame, const Node& target, const Node& source) {
    const std::string op = spelt_out_update(target, source);
    if (op.empty()) return assign_to(frame, target, source);
    const std::size_t first = frame.block->size();
    const int effects = frame.effects;
    declare_from(frame, target, source);
    Value value = expression(frame, source);
    const std::string name(root_name(target.kind == Kind::Tuple ? target[0] : target));
    if (target.kind == Kind::Tuple) {
        assign_to(frame, target, value);
    } else {
        const OrderGuard order(frame);
        const Target found = target_of(frame, target);
        order.protect(value);
        // An index array may name an element twice, and only an augmented assignment allows for that.
        const bool is_augmented = found.index && source.kind == Kind::BinOp &&
                                  is_same_syntax(source[0], target) && frame.effects == effects &&
                                  value.type == found.reference->type;
        if (is_augmented) {
            store_array(frame, *found.reference, found.index, op, expression(frame, source[1]), name);
            return note(frame, Role::Operation, {}, op);
        }
        found.write(value);
        if (found.index) return;
    }
    if (mark_updates(frame, first, target.kind == Kind::Tuple ? name : frame.text_of(target[0])))
        note(frame, Role::Operation, {}, op);
}

/// The type that a local's annotation names. None for those that say nothing to a kernel, such as `tuple`.
Value local_annotation(Frame& frame, const Node& node) {
    const LocationScope location(frame, node);
    if (node.kind == Kind::Subscript) {
        const std::string& name = node[0].text;
        if (name.size() != 7 || !name.starts_with("Array") || name[6] != 'D') return {};
        return {.kind = Value::Kind::Type,
                .rank = name[5] - '0',
                .type = as_type(frame, expression(frame, node[1]))};
    }
    if (node.kind == Kind::BinOp || is_other_object(frame, node)) return {};
    const Value annotation = expression(frame, node);
    const bool is_no_number =
        annotation.is(Value::Kind::Class) ||
        std::ranges::count(
            base::words("builtins.tuple builtins.range builtins.list builtins.slice numpy.ndarray"),
            annotation.text) > 0;
    return is_no_number ? Value{} : annotation;
}

void annotated_assignment(Frame& frame, const Node& node) {
    const Value annotation = local_annotation(frame, node[1]);
    const bool is_array = annotation.is(Value::Kind::Type) && annotation.rank > 0;
    if (node[0].kind == Kind::Name && !is_array && !annotation.is(Value::Kind::None)) {
        const LocationScope location(frame, node[1]);
        declare(frame, node[0].text, as_type(frame, annotation));
        frame.locals[frame.slots.at(node[0].text)].annotated = true;
    }
    if (!node[2]) return;
    declare_from(frame, node[0], node[2]);
    const Value value = expression(frame, node[2]);
    if (is_array && (!value.is_array() || value.rank != annotation.rank || value.type != annotation.type)) {
        frame.expected("what the annotation says", value, "Change the annotation, or leave it out.");
    }
    assign_to(frame, node[0], value);
}

}  // namespace

void assign_to(Frame& frame, const Node& target, const Value& value) {
    if (target.kind == Kind::Tuple) return unpack(frame, target, value);
    Value kept = value;
    const OrderGuard order(frame);
    const Target found = target_of(frame, target);
    order.protect(kept);
    found.write(kept);
}

void assign_to(Frame& frame, const Node& target, const Node& source) {
    declare_from(frame, target, source);
    assign_to(frame, target,
              expression(frame, source, target.kind == Kind::Name ? ZeroD::Keep : ZeroD::Read));
}

void assignment_statement(Frame& frame, const Node& node) {
    if (node.kind == Kind::AugAssign) return augmented_assignment(frame, node);
    if (node.kind == Kind::AnnAssign) return annotated_assignment(frame, node);
    if (node.children.size() == 2) return plain_assignment(frame, node[1], node[0]);
    const Value value = frame.freeze(held(frame, expression(frame, node[0]), "value"), "value");
    if (value.is_deferred()) frame.learn({.stored = {value.tree}});
    for (const Node* target : children_of(node, 1)) {
        declare_from(frame, *target, node[0]);
        assign_to(frame, *target, value);
    }
}

}  // namespace clary::sema
