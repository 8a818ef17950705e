// Where each variable can be declared.
#pragma once

#include <unordered_map>

#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

/// The innermost block that holds all of a variable's occurrences.
struct Scope {
    const ir::Statement* first = nullptr;  ///< The first statement of that block to mention it.
    int depth = 0;                         ///< The blocks around that block.
    int assignments = 0;
    int reads = 0;
};

struct Scopes {
    std::unordered_map<const ir::Variable*, Scope> of;
    std::vector<ir::VariablePtr> in_order;  ///< Of first occurrence.
};

/// A loop's counter belongs to the loop's body.
Scopes find_scopes(const ir::Block& body);

}  // namespace clary::analysis
