// Calls, and the specialisation of helpers for the arguments that they get.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

struct Call {
    std::string name;  ///< Of the function, with no module.
    std::vector<Value> args;
    std::vector<std::pair<std::string, Value>> keywords;
    const Node* node = nullptr;
};

Value call_expression(Frame& frame, const Node& node);
/// Calls a function written in Python.
Value call_function(Frame& frame, const Value& function, const Call& call);

/// The value of a def or a lambda inside a function.
Value nested_function(Frame& frame, const Node& node);
/// The value, with the variables that its nested functions use captured as they are now.
Value closed(Frame& frame, Value value);

/// The text of a function, which lives as long as the context.
const base::Source& source_of(Context& context, const syntax::Function& home, const Node& tree);
/// Types the frame's function, whose parameters are bound, into `function`. Gives its result.
Value type_body(Frame& frame, ir::Function& function);
/// Binds a parameter to variables that the function receives.
void bind_parameter(Frame& frame, ir::Function& function, const std::string& name, Value value);

}  // namespace clary::sema
