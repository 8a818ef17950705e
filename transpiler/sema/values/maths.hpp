// Types calls of the built-ins in ir/builtins.
#pragma once

#include "transpiler/ir/builtins.hpp"
#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

Value apply_builtin(Frame& frame, const ir::Builtin& builtin, const std::vector<Value>& args);
/// The same, for the built-in with this name in C.
Value maths_function(Frame& frame, std::string_view c_name, const std::vector<Value>& args);

}  // namespace clary::sema
