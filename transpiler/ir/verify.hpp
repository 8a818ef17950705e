// Checks that IR is well formed. It finds faults in Clary's passes, and not in users' programs.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "transpiler/ir/ir.hpp"

namespace clary::ir {

/// The first operand of the wrong number or type, or variable or jump out of its scope, in words.
std::optional<std::string> find_malformed(const Block& body, std::span<const VariablePtr> parameters = {});

}  // namespace clary::ir
