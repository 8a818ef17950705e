// Specialises a Python function for the arguments of a call, and carries its results and effects back.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// Calls a function written in Python, whose closures are closed.
Value call_function(Frame& frame, const Value& function, const Call& call);

/// The text of a function, which lives as long as the context.
const base::Source& source_of(Context& context, const syntax::Function& home, const Node& tree);

}  // namespace clary::sema
