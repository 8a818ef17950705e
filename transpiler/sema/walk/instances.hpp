// Named tuples, dataclasses and enumerations: making them, and what their classes give them.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

Value construct_instance(Frame& frame, const syntax::Class& type, const Call& call);
/// An instance with these fields, as a captured one arrives.
Value instance_of(const syntax::Class& type, std::vector<Value> fields);

/// `owner.name`, for an instance or a class.
Value instance_attribute(Frame& frame, const Value& owner, const std::string& name);
/// The method, bound to `self`, if its class has one.
std::optional<Value> method_of(Frame& frame, const Value& self, const std::string& name);
std::optional<Value> call_method(Frame& frame, const Value& self, const std::string& name,
                                 std::vector<Value> args);
std::optional<std::size_t> field_position(const Value& instance, const std::string& name);

}  // namespace clary::sema
