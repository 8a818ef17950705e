// Prints functions and their statements.
#pragma once

#include "transpiler/emit/module.hpp"

namespace clary::emit {

/// What a tuned kernel has besides its function.
struct KernelExtras {
    bool restrict_pointers = false;
    bool wants_512_bits = false;
    bool rounds_as_written = false;  ///< Whether the driver is forbidden to fuse a product into a sum.
    ir::Substitution offsets;        ///< By pointer parameter: what to advance it by.
    std::unordered_map<const ir::Variable*, std::size_t>
        images;  ///< The parameters that are, with their axes.
    ir::VariablePtr fault_record;
    ir::VariablePtr fault_token;
    std::function<int(const ir::Statement&)> site_of;
};

/// Adds a helper, whose callees have been added, to the module.
void add_helper(Module& module, const ir::Function& function);
/// Adds a kernel under a name that has been claimed.
void add_kernel(Module& module, const ir::Function& function, const std::string& name,
                const KernelExtras& extras = {});

}  // namespace clary::emit
