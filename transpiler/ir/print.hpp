// The IR as text for people, in a notation close to Python's.
#pragma once

#include <string>

#include "transpiler/ir/ir.hpp"

namespace clary::ir {

/// A statement to a line. Variables that share a name are numbered, as in `x.2`. An operation that is proved
/// to fit its type has a `!`, and a guard follows its access as `where ...`.
std::string to_text(const Block& block);
std::string to_text(const Function& function);
std::string to_text(const ExprPtr& expr);

}  // namespace clary::ir
