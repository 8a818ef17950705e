// Turns each update, such as `a[k] += v`, into a plain load and store or into atomics.
#pragma once

#include <functional>

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

inline bool is_likely_shared(const ir::Statement& statement) {
    return statement.update && !statement.update->why_shared.empty();
}
/// For an update or an atomic.
bool needs_wide_atomics(const ir::Statement& statement);
bool is_aligned_for_atomics(const ir::Statement& statement);

/// `is_own` gives the condition under which an update stays a plain store. Where it fails for an element that
/// no atomic can reach, the kernel faults.
void lower_updates(ir::Block& body, const std::function<ir::ExprPtr(const ir::Statement&)>& is_own,
                   bool has_wide_atomics = true);

}  // namespace clary::passes
