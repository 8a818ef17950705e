// How much work code is for a driver's compiler.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

/// What one operation, without its operands, costs beyond a node.
std::size_t extra_cost(const ir::Expr& expr);

/// In IR nodes, with those that a driver expands into many instructions counted as many.
std::size_t build_cost(const ir::Block& body);

}  // namespace clary::analysis
