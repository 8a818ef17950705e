// Writes the kernel that runs a pass of some cycles on a GPU. See tiling.hpp.
#pragma once

#include <string>
#include <vector>

#include "runtime/fusion/tiling.hpp"

namespace clary::runtime::fusion {

/// A pass reads each array from one place and writes it to another, since a tile may not overwrite its
/// neighbour's halo. The function `fused` takes, in order:
///
/// - for each array, a buffer and the index in it of the array's first element, to read and then to write;
/// - the buffer of each table;
/// - the inputs of all the cycles, and as an int the first one's row;
/// - as ints, the number of cycles, whether it is the last pass, and the three of Pass::halo and of
/// Pass::middle.
struct TileKernel {
    std::string source;
    Tiling tiling;
    std::vector<Span> arrays;
    std::vector<Span> tables;
};

/// Throws a Refusal.
TileKernel write_tile_kernel(const Dataflow& flow, const GpuShape& gpu);

}  // namespace clary::runtime::fusion
