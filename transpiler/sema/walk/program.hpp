// From syntax to typed IR.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// The request must outlive the context.
Context make_context(const transpiler::Request& request, Form form);

ir::Kernel type_kernel(Context& context, const transpiler::KernelRequest& request);
/// The type of the number that the request's function returns.
Type type_result(Context& context, const transpiler::KernelRequest& request);
/// A declared helper, for the types that it declares. Null if they leave some parameter open.
ir::FunctionPtr type_helper(Context& context, std::size_t function);

}  // namespace clary::sema
