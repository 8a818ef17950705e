// Types as users name them: type strings, annotations and dtypes.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Throws std::invalid_argument, with the cause, for a bad string.
syntax::ParameterType parse_type_string(const std::string& text);
/// The type that follows "new_", or that a name such as "float4" or "ptr_int" gives.
std::optional<Type> type_named(std::string_view name);

/// The element of an array, or the whole type of anything else. A pointer with no space is global.
Type named_type(Frame& frame, const syntax::ParameterType& type);
/// The type that a value stands for where a dtype is expected.
Type as_type(Frame& frame, const Value& value);

/// The annotation or type string of a parameter, or of "return". Python's int, float and complex are weak.
std::optional<syntax::ParameterType> annotation_of(Frame& frame, const syntax::Function& function,
                                                   const std::string& name);
/// Converts an argument or a result to its annotation, or refuses it.
Value enforce(Frame& frame, const Value& value, const syntax::Function& function, const std::string& name);

}  // namespace clary::sema
