// Where paths meet: values take their common type, and each path converts its own on the way.
#pragma once

#include "transpiler/sema/access/moves.hpp"
#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Makes the variable for a leaf that differs between paths, from its suffix, its type and whether it comes
/// from the scalar arguments alone.
using MakeVariable = std::function<ir::VariablePtr(const std::string&, const Type&, bool)>;

/// What a value is after the paths meet, if the two have a common type. A leaf stays as it is where it is the
/// same settled one in both.
std::optional<Value> join_values(Frame& frame, const Value& a, const Value& b, const MakeVariable& make,
                                 const Join& join = {});
/// The leaves of `source`, converted to match those of `joined`. Emits the copies that its arrays need.
ir::Exprs converted_leaves(Frame& frame, const Value& source, const Value& joined, JoinPoint point = -1);

/// Ends the path in hand.
Edge leave(Frame& frame);
/// Continues from the paths that have left. With none, what follows is unreachable.
void merge(Frame& frame, const std::vector<Edge>& edges);

/// Widens `head`, the bindings at the top of a loop, to cover `other`. Says whether it changed.
bool widen_head(Frame& frame, Bindings& head, const Bindings& other, JoinPoint point);
/// Converts the edge's bindings to `target`, which covers them.
void conform(Frame& frame, const Edge& edge, const Bindings& target, JoinPoint point);

/// Evaluates one of two alternatives, as `a if condition else b`. `what` names the result in errors.
Value choose(Frame& frame, const ExprPtr& condition, const std::function<Value()>& if_true,
             const std::function<Value()>& if_false, std::string_view what);

}  // namespace clary::sema
