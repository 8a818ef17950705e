// Which memory code reads and writes, and what else it needs from the device.
#pragma once

#include "transpiler/ir/walk.hpp"

namespace clary::analysis {

/// The pointer variables through which memory may be reached, directly or by a copy of them.
struct MemoryUse {
    ir::VariableSet read;
    ir::VariableSet written;
};

/// The functions that `function` calls, each before its callers, and then `function` itself. Those already in
/// `found` are passed over.
void add_with_callees(const ir::Function& function, std::vector<const ir::Function*>& found);
MemoryUse find_memory_use(const std::vector<const ir::Function*>& functions);
/// Visits the variables that a pointer may come from.
void for_each_origin(const ir::ExprPtr& pointer, const std::function<void(const ir::Variable*)>& visit);

/// Whether the code can tell how work-items are grouped, or calls C that might.
bool is_cooperative(const ir::Block& body);
/// Whether it calls no C, and the order of its atomics changes nothing but rounding. It has had
/// remove_dead_code.
bool is_repeatable(const ir::Block& body);
enum class Elastic : bool { Counted, LeftOut };
/// The bytes of the arrays that the code owns in an address space. Tables are in the constant one.
std::size_t owned_bytes(const ir::Block& body, ir::Space space, Elastic elastic = Elastic::Counted);
bool uses_float64(const ir::Statement& statement);

}  // namespace clary::analysis
