// Time skewing within one kernel, for CPUs. A core runs all the launches of a pass on one block of cells, in
// place, while that is in its own cache. Each launch's block lags a few cells behind the one before, so that
// the cells it needs are done, and nothing is computed twice.
//
// The cores take bands of the slowest dimension. In a first phase each band narrows from launch to launch,
// and so needs no other. A second phase fills the wedges between the bands. Every dimension is a circle.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runtime/fusion/gather.hpp"

namespace clary::runtime::fusion {

/// One launch on a box of cells, as the kernel reads it.
struct Job {
    std::int32_t launch = 0;   ///< Counted from the start of the pass.
    std::int32_t is_bulk = 0;  ///< Whether it does to all of them what it does to its bulk.
    std::array<std::int32_t, 3> low{};
    std::array<std::int32_t, 3> high{};
};

struct Blocking {
    std::size_t depth = 0;  ///< The most launches in a pass. A shorter pass skips the jobs of the rest.
    std::size_t bands = 0;
    /// Those of each band, and then of each wedge.
    std::vector<std::vector<Job>> lists;
};

/// Throws a Refusal.
Blocking plan_blocking(const Dataflow& flow, const std::vector<Gather>& gathers, std::int64_t cores);

}  // namespace clary::runtime::fusion
