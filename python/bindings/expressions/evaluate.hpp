// Running what is pending. Each function may build a kernel, and so let other threads run.
#pragma once

#include "python/bindings/expressions/value.hpp"

namespace clary::bindings {

struct View;

/// Stores the value, if it is pending.
void evaluate(const ValuePtr& value);

/// The storage's value, in memory.
ValuePtr stored(const Storage& storage);

/// The same, with nothing pending that reads it, so that it may be written.
ValuePtr settled(Storage& storage);

/// Writes the elements of `source`, which has the target's shape and type, at once. The two may overlap.
void write_elements(const View& target, Operand source);

/// An expression of the same elements.
Expression copy_of(const Operand& source, const View& like);

}  // namespace clary::bindings
