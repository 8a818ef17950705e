// The updates and atomics of a kernel, with their indices, sorted into those that may collide.
#pragma once

#include <map>
#include <vector>

#include "transpiler/analysis/index_terms.hpp"
#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

struct Writer {
    ir::Statement* statement = nullptr;
    const ir::Variable* array = nullptr;  ///< Null if the pointer cannot be followed.
    Polynomial index;
    Limits limits;
    int stretch = 0;  ///< Writers with the same one have no barrier and no loop's end between them.
    std::map<int, ir::ExprPtr> held;  ///< Terms of the index that some variable has here.
};

struct Writers {
    /// Those of one array, or of one field of its records. For local memory, barriers part them further.
    std::vector<std::vector<Writer>> rivals;
    bool may_overflow = false;  ///< Whether the kernel has 32-bit arithmetic that may wrap around.
};

/// The kernel has no calls and no returns. The result points into its body.
Writers find_writers(ir::Kernel& kernel, IndexTerms& terms);

}  // namespace clary::analysis
