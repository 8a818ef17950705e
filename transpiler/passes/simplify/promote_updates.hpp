// Keeps an element that a loop updates in a variable, and writes it once.
#pragma once

#include <optional>

#include "transpiler/ir/walk.hpp"

namespace clary::passes {

/// The operation of an atomic whose old value is not used, if the order of several does not matter. That of a
/// subtraction is Add.
std::optional<ir::Op> commuting_operation(const ir::Statement& statement);
/// What such an atomic combines its element with.
ir::ExprPtr amount_of(const ir::Statement& atomic);
/// The atomic for one of those operations.
ir::Statement commuting_atomic(ir::Op combine, const ir::Access& access, const std::string& member,
                               const ir::ExprPtr& amount);

/// The lanes of a vector, combined. An atomic with such an amount gets a vector for its variable. Its guard
/// may ask whether any lane is active, if the others hold the operation's identity.
ir::ExprPtr across_lanes(ir::Op combine, const ir::ExprPtr& vector);

/// Turns `a[k] += v` in a loop, where `k` stays the same, into `total += v`, and adds the total to the
/// element under an `if` after the outermost such loop. Where a store to the element precedes the loop, the
/// total starts from that value, and is simply stored. It takes plain updates and atomics, by any commuting
/// operation.
///
/// Gives the arrays that it did this for, and those from which it now reads an index later than before. The
/// code is right only if they overlap no other. The body has no barriers.
ir::VariableSet promote_updates(ir::Block& body);

/// The step that is 1 if none of these parameters shares written memory with another argument.
ir::StepIndex overlap_no_other(const ir::VariableSet& arrays, ir::Formula& formula);

}  // namespace clary::passes
