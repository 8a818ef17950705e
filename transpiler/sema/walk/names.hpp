// Free names, and the Python objects behind them.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Whether the node is a name that is not local, with or without attributes.
bool is_free_name(const Frame& frame, const Node& node);
/// Whether the node names an object that no kernel can use, such as a class.
bool is_other_object(const Frame& frame, const Node& node);
Value read_free_name(Frame& frame, const Node& node);
/// `owner.name`, which may be a method that a class or Clary's library defines.
Value attribute_of(Frame& frame, const Value& owner, const std::string& name);

/// `name` is how the kernel refers to the object.
Value value_of(Frame& frame, const syntax::Object& object, const std::string& name);
Value value_of(const syntax::Literal& literal);

}  // namespace clary::sema
