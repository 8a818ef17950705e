#include "transpiler/sema/access/objects.hpp"

#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/aliasing.hpp"

namespace clary::sema {
namespace {

const Value* present_state(const Frame& frame, const Handle& identity) {
    for (const Binding* binding : frame.bindings) {
        if (const Value* found = binding != nullptr ? find_object(binding->value, identity) : nullptr)
            return found;
    }
    return nullptr;
}

void replace_within(Value& value, const Value& updated) {
    if (value.identity == updated.identity) {
        value = updated;
        return;
    }
    for (Value& part : value.parts) replace_within(part, updated);
}

void set_item_if(Frame& frame, Value object, const ExprPtr& condition, const ExprPtr& position,
                 const Value& item, const std::string& name) {
    const auto stand_in = frame.stand_ins.find(object.identity);
    if (const Value* state = present_state(frame, object.identity)) {
        object = *state;
    } else if (stand_in != frame.stand_ins.end() && !stand_in->second.alternatives.empty()) {
        for (const auto& [when, identity] : std::vector(stand_in->second.alternatives)) {
            if (const Value* other = present_state(frame, identity))
                set_item_if(frame, *other, ir::both(condition, when), position, item, name);
        }
        return;
    }
    for (std::size_t index = 0; index < object.parts.size(); ++index) {
        frame.spend(1);
        const ExprPtr is_it = ir::both(
            condition, ir::binary(Op::Equal, position, ir::index_constant(static_cast<ir::Integer>(index))));
        Value old = object.parts[index];
        object.parts[index] = choose(
            frame, is_it, [&] { return item; }, [&] { return old; }, fmt::format("an item of '{}'", name));
    }
    replace_object(frame, object, name);
}

}  // namespace

const Value* find_object(const Value& value, const Handle& identity) {
    if (value.identity == identity) return &value;
    for (const Value& part : value.parts) {
        if (const Value* found = find_object(part, identity)) return found;
    }
    return nullptr;
}

void set_item(Frame& frame, const Value& object, const ExprPtr& position, const Value& item,
              const std::string& name) {
    if (!object.read_only.empty()) frame.fail(problem::read_only, name, object.read_only);
    if (find_object(item, object.identity) != nullptr)
        frame.fail(problem::unsupported, "an object that holds itself",
                   "Hold an index into an array instead.");
    const Value kept = frame.freeze(held(frame, item, "item"), "item");
    set_item_if(frame, object, ir::truth(true), frame.freeze(strong(position), "at").expr, kept, name);
}

void replace_object(Frame& frame, const Value& updated, const std::string& name) {
    before_change(frame, updated.identity, name);
    const Value state = frame.freeze(updated, "next");
    for (std::size_t slot = 0; slot < frame.bindings.size(); ++slot) {
        const Binding* binding = frame.bindings[slot];
        if (binding == nullptr || find_object(binding->value, state.identity) == nullptr) continue;
        Value value = binding->value;
        replace_within(value, state);
        rebind(frame, slot, std::move(value));
    }
    ++frame.effects;
    frame.has_changed_objects = true;
}

Value refreshed(const Frame& frame, Value value) {
    if (!frame.has_changed_objects) return value;
    if (const Value* state = value.identity ? present_state(frame, value.identity) : nullptr) return *state;
    for (Value& part : value.parts) part = refreshed(frame, std::move(part));
    return value;
}

}  // namespace clary::sema
