// Lists and instances are values with a token for their identity. Changing one gives a new value to every
// variable that holds the token, so that it costs no memory and its items may change type.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// `object[position] = item`, for a position that is in range.
void set_item(Frame& frame, const Value& object, const ExprPtr& position, const Value& item,
              const std::string& name);
/// Gives the object with the same identity this state.
void replace_object(Frame& frame, const Value& updated, const std::string& name);
/// The value, with each object in it as it is now.
Value refreshed(const Frame& frame, Value value);
/// Null if the value does not hold it.
const Value* find_object(const Value& value, const Handle& identity);

}  // namespace clary::sema
