// Turns Python's `ast` into the transpiler's tree.
#pragma once

#include "python/bindings/module.hpp"
#include "transpiler/syntax/tree.hpp"

namespace clary::bindings {

/// Nothing if the value is not None, a bool, a number or a string.
std::optional<syntax::Literal> literal_of(py::handle value);

/// UTF-8, with lone surrogates escaped.
std::string text_of(py::handle string);

}  // namespace clary::bindings
