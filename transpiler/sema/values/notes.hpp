// Records what transpiler/notes.hpp describes. Nothing here does anything unless the context takes notes.
#pragma once

#include <functional>
#include <span>

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

using transpiler::Role;

/// About the node in hand.
void note(Frame& frame, Role role, const Value& value = {}, std::string_view name = {});
/// About an expression. Gives the value back.
Value noted(Frame& frame, const Node& node, Role role, Value value);
/// Makes a Call of `callee`, or a Method of that name, from what `call` notes and gives.
Value noted_call(Frame& frame, Role role, const Value& callee, std::string_view name,
                 const std::function<Value()>& call);
/// An element of the array, for a function that the simulator runs on all of them. So it is never a constant.
Value any_element(Frame& frame, const Value& array, Value element);
void note_types(Frame& frame, Role role, std::span<const Value> values, std::string_view name = {});
void note_comparison(Frame& frame, const Value& a, const Value& b, const Type& common);
void note_lanes(Frame& frame, const Type& vector, const std::string& attribute, const std::string& lanes);
void note_variable(Frame& frame, Role role, std::size_t slot);
/// The variables that change their type on the way from any of the edges to `joined`.
void note_joins(Frame& frame, Role role, std::span<const Edge> edges, const Bindings& joined);

/// Begins the function's notes afresh, with its parameters.
void note_entry(Frame& frame);
void note_result(Frame& frame, const Value& result);

/// A loop is typed until its types settle, and only the last attempt counts.
std::size_t count_notes(Frame& frame);
void keep_notes(Frame& frame, std::size_t count);

}  // namespace clary::sema
