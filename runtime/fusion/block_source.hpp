// Writes the kernel that runs a pass of launches on a CPU. See blocking.hpp.
#pragma once

#include <string>
#include <vector>

#include "runtime/fusion/blocking.hpp"

namespace clary::runtime::fusion {

/// Each work-item runs one list of jobs. The function `fused` takes, in order:
///
/// - the buffer of each array and of each table;
/// - the inputs of all the cycles, and a buffer that holds `jobs`;
/// - as ints, the first cycle's row of the inputs, the number of launches, and the first work-item's list.
struct BlockKernel {
    std::string source;
    std::vector<Span> arrays;
    std::vector<Span> tables;
    std::size_t depth = 0;  ///< As in Blocking.
    std::size_t bands = 0;
    /// Where each list starts and the last one ends, and then the lists.
    std::vector<std::int32_t> jobs;
};

/// Throws a Refusal.
BlockKernel write_block_kernel(const Dataflow& flow, std::int64_t cores);

}  // namespace clary::runtime::fusion
