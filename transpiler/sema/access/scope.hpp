// Local names. A name has one variable for each type that it takes, and holds constants with none.
#pragma once

#include <set>

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Finds the function's local names, which include `captured` ones.
void find_locals(Frame& frame, const std::vector<std::string>& captured);
/// The slot of a variable that the function's code cannot name. A comprehension has one for each target of a
/// clause, and has a "total" and a "found"; a helper has one for each object that it was passed.
std::string hidden_name(const void* owner, const std::string& name);
void add_hidden_local(Frame& frame, const void* owner, const std::string& name);
/// The slot of an instance while its __post_init__ runs.
inline constexpr std::string_view new_instance_local = "new instance";

/// The names that assigning to the target binds.
std::vector<std::string> names_in_target(const Node& target);
/// The names that a nested function may take from around it.
std::set<std::string> free_names(const Node& function);

/// The variable that holds the leaf `suffix` of a local when it has `type`.
ir::VariablePtr own_variable(Local& local, const std::string& suffix, const Type& type,
                             bool from_arguments = false);
const Binding* new_binding(Frame& frame, Binding binding);

/// Fixes the type of a name from here on.
void declare(Frame& frame, const std::string& name, const Type& type);
void assign_name(Frame& frame, const std::string& name, Value value);
/// Gives a variable the same things in a new state.
void rebind(Frame& frame, std::size_t slot, Value value);
/// Binds a name to a value whose leaves outlive the binding, with no copy.
void bind_name(Frame& frame, const std::string& name, const Value& value);
Value read_local(Frame& frame, const std::string& name);
/// ADDR of a local.
Value address_of_local(Frame& frame, const std::string& name);

}  // namespace clary::sema
