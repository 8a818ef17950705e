// Which memory two values may share, and what a write does to the values that were not meant to see it.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Stands for all the memory of an address space.
const Handle& any_memory(ir::Space space);

/// The parameters and the owned memory that a pointer may lead into.
std::set<Handle> roots_of(const Frame& frame, const ExprPtr& pointer);
/// The roots of all its pointers, and the tokens of all its objects.
std::set<Handle> handles_of(const Frame& frame, const Value& value);
/// The handle, and all that it is a stand-in for.
std::set<Handle> origins_of(const Frame& frame, const Handle& handle);

/// Whether it is memory of the function itself, and not a table.
inline bool is_owned(const Handle& root) {
    return root->length > 0 && root->bytes.empty() && root->parameter < 0;
}

/// What to think of two different arrays that the kernel was given.
enum class Arguments : std::uint8_t { MayOverlap, AreDisjoint, AskTheLaunch };

bool may_alias(Frame& frame, const Handle& a, const Handle& b, Arguments arguments);
bool may_alias(Frame& frame, const ExprPtr& a, const ExprPtr& b, Arguments arguments);

/// Makes the names unreadable that a change to `changed` would leave wrong: arrays that are yet to be
/// computed from it, and stand-ins that may be the same thing. `name` is what the user calls it.
void before_change(Frame& frame, const Handle& changed, const std::string& name);
/// The same for a value that no name holds, which is refused at once.
void require_unaffected(Frame& frame, const Value& value, const Handle& changed, const std::string& name);

/// The binding's value. A conflict is an error, unless typing can learn to avoid it.
const Value& value_of_binding(Frame& frame, const Binding& binding, const std::string& name);

}  // namespace clary::sema
