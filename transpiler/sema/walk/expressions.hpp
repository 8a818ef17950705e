// Types expressions. Whatever has an effect or a check is emitted as statements on the way.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// An array with no axes is read as a number, unless it goes to a name, a tuple or a helper, which may write
/// it.
enum class ZeroD : bool { Read, Keep };

Value expression(Frame& frame, const Node& node, ZeroD zero_d = ZeroD::Read);
/// The same, but an element in memory stays a reference.
Value place(Frame& frame, const Node& node);
/// The truth of an expression.
ExprPtr condition(Frame& frame, const Node& node);
/// Evaluates the nodes from left to right. Starred ones give all their items.
std::vector<Value> operands(Frame& frame, const std::vector<const Node*>& nodes, ZeroD zero_d = ZeroD::Read);
std::vector<const Node*> children_of(const Node& node, std::size_t first = 0);

[[noreturn]] void refuse_syntax(Frame& frame, const Node& node);

}  // namespace clary::sema
