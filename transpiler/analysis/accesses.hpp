// How a kernel's accesses to its arguments move with the grid's ids.
#pragma once

#include <array>
#include <cstdint>

#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

enum class Stride : std::uint8_t {
    None,  ///< The address does not depend on the id.
    Unit,
    Short,  ///< A few elements, as between the pixels of a colour image.
    Near,   ///< Of a size that is not known, but the shortest of this access.
    Far,    ///< A row or more, or a way that is not known.
};

struct AccessPattern {
    std::array<Stride, 3> strides{};
    std::array<std::int64_t, 3> steps{};  ///< The same in elements, where they are constants. Else zero.
    std::size_t bytes = 0;
    bool writes = false;
    bool follows_counter = false;  ///< Whether it moves with a loop's counter, element for element.
    bool is_invariant = false;     ///< Whether the long loops around it leave its address alone.
    bool is_affine = false;        ///< Whether the ids reach it by sums and products alone.
    int loops = 0;                 ///< The loops around it, short constant ones aside.
    int repeats = 1;               ///< By those short loops.
    std::int64_t offset = 0;       ///< The constant part of its index.
};

/// The loads, stores and atomics on global memory.
std::vector<AccessPattern> find_accesses(ir::Block body, const ir::Formula& formula);

}  // namespace clary::analysis
