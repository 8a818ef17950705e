#include "transpiler/sema/walk/instances.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <utility>

#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/access/objects.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/walk/calls.hpp"
#include "transpiler/sema/walk/names.hpp"

namespace clary::sema {
namespace {

using ClassKind = syntax::Class::Kind;

Value class_value(const syntax::Class& type) {
    return {.kind = Value::Kind::Class, .of_class = &type};
}

/// `Colour(2)`
Value member_with_value(Frame& frame, const syntax::Class& type, const Call& call) {
    if (call.args.size() != 1 || !call.keywords.empty())
        frame.fail(problem::bad_call, type.name, "takes 1 argument");
    Value value = frame.share(call.args[0]), values = compound(Value::Kind::Tuple, {});
    for (const syntax::Object& member : type.values)
        values.parts.push_back(value_of(frame, member, type.name));
    frame.check(
        compare(frame, "in", value, values).expr,
        {manifest::FaultKind::Value, {fmt::format("the value is not a valid {}", type.name)}, "the value"});
    return type.kind == ClassKind::IntEnum ? value : instance_of(type, {value});
}

std::optional<Value> given_for(Frame& frame, const syntax::Class& type, const std::string& field,
                               const Call& call) {
    const auto position =
        static_cast<std::size_t>(std::ranges::find(type.parameters, field) - type.parameters.begin());
    const auto keyword = std::ranges::find(call.keywords, field, &Keywords::value_type::first);
    if (position < call.args.size() && keyword != call.keywords.end())
        frame.fail(problem::bad_call, type.name, fmt::format("got two values for '{}'", field));
    if (position < call.args.size()) return call.args[position];
    if (keyword != call.keywords.end()) return keyword->second;
    if (type.defaults.contains(field)) return value_of(frame, type.defaults.at(field), field);
    if (type.factories.contains(field))
        return call_value(frame, value_of(frame, type.factories.at(field), field), {});
    // __post_init__ sets a field that the constructor does not take.
    return position == type.parameters.size() ? std::optional(Value{}) : std::nullopt;
}

}  // namespace

Value instance_of(const syntax::Class& type, std::vector<Value> fields) {
    return {.kind = type.kind == ClassKind::NamedTuple ? Value::Kind::Tuple : Value::Kind::Instance,
            .parts = std::move(fields),
            .of_class = &type};
}

Value construct_instance(Frame& frame, const syntax::Class& type, const Call& call) {
    if (type.kind == ClassKind::Enum || type.kind == ClassKind::IntEnum)
        return member_with_value(frame, type, call);
    if (type.attributes.contains("__init__") || type.attributes.contains("__new__"))
        frame.fail(problem::unsupported, fmt::format("the constructor that '{}' defines", type.name),
                   "Let the dataclass write it, and do the rest in __post_init__ or a class method.");
    if (call.args.size() > type.parameters.size())
        frame.fail(
            problem::bad_call, type.name,
            fmt::format("takes {} arguments, and {} were given", type.parameters.size(), call.args.size()));
    for (const auto& keyword : call.keywords) {
        if (std::ranges::count(type.parameters, keyword.first) == 0)
            frame.fail(problem::bad_call, type.name, fmt::format("has no parameter '{}'", keyword.first));
    }
    Value instance = instance_of(type, {});
    for (const std::string& field : type.fields) {
        const std::optional<Value> given = given_for(frame, type, field, call);
        if (!given)
            frame.fail(problem::bad_call, type.name, fmt::format("is missing its argument '{}'", field));
        instance.parts.push_back(held(frame, *given, field));
    }
    if (type.kind == ClassKind::Dataclass && !type.is_frozen) instance.identity = new_identity(type.name);
    if (!type.attributes.contains("__post_init__")) return instance;

    // Only a variable sees what a method does to it.
    const std::size_t slot = frame.slots.at(std::string(new_instance_local));
    frame.bindings[slot] = &frame.binding_store.emplace_back(Binding{frame.freeze(instance, "field")});
    call_method(frame, frame.bindings[slot]->value, "__post_init__", {});
    return frame.freeze(std::exchange(frame.bindings[slot], nullptr)->value, "field");
}

std::optional<std::size_t> field_position(const Value& instance, const std::string& name) {
    const std::vector<std::string>& fields = instance.of_class->fields;
    const auto found = std::ranges::find(fields, name);
    return found == fields.end() || instance.is(Value::Kind::Class)
               ? std::nullopt
               : std::optional<std::size_t>(found - fields.begin());
}

std::optional<Value> method_of(Frame& frame, const Value& self, const std::string& name) {
    const syntax::Class& type = *self.of_class;
    const auto found = type.attributes.find(name);
    if (found == type.attributes.end()) return std::nullopt;
    const Value attribute = value_of(frame, found->second, name);
    if (type.class_methods.contains(name))
        return compound(Value::Kind::Partial, {attribute, class_value(type)});
    const bool binds = attribute.is(Value::Kind::Function) && !type.static_methods.contains(name) &&
                       !self.is(Value::Kind::Class);
    return binds ? compound(Value::Kind::Partial, {attribute, self}) : attribute;
}

std::optional<Value> call_method(Frame& frame, const Value& self, const std::string& name,
                                 std::vector<Value> args) {
    const std::optional<Value> method =
        self.is(Value::Kind::Class) ? std::nullopt : method_of(frame, self, name);
    if (!method) return std::nullopt;
    return noted_call(frame, Role::Method, self, name,
                      [&] { return call_value(frame, *method, {.args = std::move(args)}); });
}

Value instance_attribute(Frame& frame, const Value& owner, const std::string& name) {
    const syntax::Class& type = *owner.of_class;
    if (const std::optional<std::size_t> position = field_position(owner, name)) {
        const Value& field = owner.parts[*position];
        if (field.is(Value::Kind::Builtin) && field.text.starts_with("unusable.")) {
            frame.fail(problem::unusable_object, type.name + "." + name,
                       field.text.substr(field.text.find('.') + 1),
                       "A kernel can use the fields that hold numbers, arrays, tuples, lists, dataclasses "
                       "and functions.");
        }
        return field;
    }
    if (type.properties.contains(name) && !owner.is(Value::Kind::Class))
        return *call_method(frame, owner, name, {});
    if (const std::optional<Value> method = method_of(frame, owner, name)) return *method;
    if (name == "__class__") return class_value(type);
    if (owner.is(Value::Kind::Tuple) && name == "_replace")
        return {.kind = Value::Kind::Builtin, .parts = {owner}, .text = "method._replace"};
    if (owner.is(Value::Kind::Tuple) && (name == "index" || name == "count"))
        return attribute(frame, owner, name);
    frame.fail(
        problem::unknown_attribute, describe(owner), name,
        base::suggestion(name, type.fields, fmt::format("Its fields are {}.", fmt::join(type.fields, ", "))));
}

}  // namespace clary::sema
