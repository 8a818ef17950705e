// The form of a kernel that reverse mode reads.
#pragma once

#include "transpiler/ir/ir.hpp"
#include "transpiler/request.hpp"

namespace clary::passes {

/// Rewrites the body, so that:
/// - The only jumps are `if done: break` at the end of a loop's body, and a while loop has no condition.
/// - An active assignment is one operation on variables and constants, or a load. A store's value is a
/// variable or
///   a constant, and no condition, bound or active index reads memory. Records are stored field by field.
/// - An active update is `old + v`; or `op(old, v)`, if points share the element; or else a store that keeps
/// its
///   mark, after an assignment of the old value.
void put_in_normal_form(ir::Kernel& kernel, const transpiler::Derivative& wanted);

/// What a load of such an element gives.
ir::Type loaded_type(const ir::Type& element);
/// The operation of an update in the form `op(old, v)`, or Op::Constant for any other statement.
ir::Op update_operation(const ir::Statement& statement);
/// The statement `old op= operand`, of an element that points may share.
ir::Statement make_update(ir::Op op, const ir::Access& access, const std::string& member,
                          const ir::ExprPtr& operand, const base::Location& location);
/// The test at the end of a loop's body, or null.
const ir::Statement* exit_of(const ir::Statement& loop);

}  // namespace clary::passes
