#include "transpiler/sema/walk/targets.hpp"

#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/access/objects.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/arrays/stores.hpp"
#include "transpiler/sema/arrays/subscripts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/vectors.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/instances.hpp"
#include "transpiler/sema/walk/names.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;

Target field_target(Frame& frame, const Value& instance, const std::string& field, const std::string& name) {
    const std::optional<std::size_t> position = field_position(instance, field);
    if (!position)
        frame.fail(problem::bad_target,
                   fmt::format("'{}', which is not a field of {},", field, describe(instance)));
    return {
        [=, &frame] { return refreshed(frame, instance).parts[*position]; },
        [=, &frame](const Value& value) {
            if (!instance.identity && instance.read_only.empty()) {
                frame.fail(problem::unsupported,
                           fmt::format("assignment to a field of {}, which is frozen,", describe(instance)),
                           instance.is(Value::Kind::Tuple) ? "Make another with _replace."
                                                           : "Make another with dataclasses.replace.");
            }
            set_item(frame, instance, ir::index_constant(static_cast<ir::Integer>(*position)), value, name);
        }};
}

Target item_target(Frame& frame, const Value& owner, const Value& index, const std::string& name) {
    const auto read = [=, &frame] {
        return fetch(frame, subscript(frame, refreshed(frame, owner), index, name));
    };
    if (index.is(Value::Kind::Slice) && owner.is_list)
        frame.fail(problem::unsupported, "assignment to a slice of a list",
                   "Assign its items, or use an array.");
    return {
        read, [=, &frame](const Value& value) {
            if (owner.of_class != nullptr &&
                call_method(frame, refreshed(frame, owner), "__setitem__", {index, value}))
                return;
            if (!owner.is_list) frame.fail(problem::bad_target, "a part of " + describe(owner));
            set_item(
                frame, owner,
                checked_index(frame, index, ir::index_constant(std::ssize(owner.parts)), true, name).first,
                value, name);
        }};
}

}  // namespace

Target memory_target(Frame& frame, const Value& reference, const std::string& name) {
    return {[&frame, reference] { return fetch(frame, reference); },
            [&frame, reference, name](const Value& value) {
                if (reference.is_array()) return store_array(frame, reference, {}, {}, value, name);
                const bool fills_lanes = value.is_array() && reference.type.is_vector();
                store(frame, reference,
                      fills_lanes ? compound(Value::Kind::Tuple, items_of(frame, value, "the array"))
                                  : fetch(frame, value),
                      name);
            },
            reference};
}

Target target_of(Frame& frame, const Node& node) {
    const LocationScope location(frame, node);
    if (node.kind == Kind::Name && frame.slots.contains(node.text)) {
        return {[&] { return read_local(frame, node.text); },
                [&](const Value& value) { assign_name(frame, node.text, value); }};
    }
    if (node.kind == Kind::Unsupported) refuse_syntax(frame, node);
    const bool is_member = node.kind == Kind::Attribute;
    if ((!is_member && node.kind != Kind::Subscript) || (is_member && is_free_name(frame, node))) {
        frame.fail(problem::bad_target, "'" + frame.text_of(node) + "'");
    }
    const std::string name = frame.text_of(node[0]);
    const bool is_local = node[0].kind == Kind::Name && frame.slots.contains(node[0].text);
    const Value whole = in_memory(frame, place(frame, node[0]));
    std::vector<Value> parts{whole};
    if (!is_member) {
        const OrderGuard order(frame);
        parts.push_back(expression(frame, node[1]));
        order.protect(parts[0]);
    }
    if (is_member && whole.of_class != nullptr)
        return field_target(frame, frame.freeze(whole), node.text, name);
    if (!is_member && (whole.is(Value::Kind::Tuple) || whole.is(Value::Kind::Instance)))
        return item_target(frame, frame.freeze(parts[0]), frame.freeze(parts[1]), name);
    if (!is_member && whole.is_array() && (whole.is_either || is_advanced(parts[1]))) {
        return {[=] { return parts[0]; },
                [=, &frame](const Value& value) { store_array(frame, parts[0], parts[1], {}, value, name); },
                parts[0], parts[1]};
    }
    if (whole.is_vector() && !is_local)
        frame.fail(problem::bad_target, "a lane of a vector that is not a variable");
    if (whole.is_vector() ||
        (is_reference(whole) && whole.type.is_vector() && !is_member && !whole.is_zero_d)) {
        const Target vector =
            is_local ? target_of(frame, node[0]) : memory_target(frame, frame.freeze(parts[0]), name);
        const Value index = is_member ? Value{} : frame.freeze(parts[1]);
        if (vector.reference && index.is_constant() && index.is_integral() && index.expr->integer >= 0 &&
            index.expr->integer < 16) {
            return memory_target(frame,
                                 member_of(frame, *vector.reference,
                                           fmt::format("s{:x}", static_cast<int>(index.expr->integer))),
                                 name);
        }
        return {[=, &frame, &node] {
                    return is_member ? attribute(frame, vector.read(), node.text)
                                     : subscript(frame, vector.read(), index, name);
                },
                [=, &frame, &node](const Value& value) {
                    const Value old = vector.read();
                    vector.write(
                        is_member
                            ? with_lanes(frame, old, swizzle_lanes(frame, old.expr->type, node.text), value)
                            : with_lane_at(frame, old, index, value, name));
                }};
    }
    if (!is_member && whole.is(Value::Kind::Pointer) && whole.type.pointers > 1) {
        const Value pointer = frame.freeze(parts[0]), index = frame.freeze(parts[1]);
        return {[=, &frame] { return read_through(frame, pointer, index, name); },
                [=, &frame](const Value& value) { write_through(frame, pointer, index, value, name); }};
    }
    const bool is_memory = whole.is(Value::Kind::Array) || (whole.is(Value::Kind::Pointer) && !is_member);
    const Value element = !is_memory  ? Value{}
                          : is_member ? attribute(frame, whole, node.text)
                                      : subscript(frame, parts[0], parts[1], name);
    if (!element.read_only.empty() && element.is(Value::Kind::Computed))
        frame.fail(problem::read_only, name, element.read_only);
    if (!element.is(Value::Kind::Array))
        frame.fail(problem::bad_target, "a part of " + describe(fetch(frame, whole)));
    return memory_target(frame, element, name);
}

}  // namespace clary::sema
