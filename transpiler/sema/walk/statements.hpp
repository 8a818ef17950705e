// Types statements.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Types a Block node, up to the first statement that cannot be reached.
void statements(Frame& frame, const Node& block);

/// Types the two sides of a branch, and joins them.
void branch_on(Frame& frame, const ExprPtr& test, const std::function<void()>& if_true,
               const std::function<void()>& if_false);
/// Runs `work`. Inside a loop whose types are not final, its error is kept until they are.
void attempt(Frame& frame, const std::function<void()>& work);

/// Replaces each Pending statement with what it stands for.
void resolve_pending(ir::Block& block);

}  // namespace clary::sema
