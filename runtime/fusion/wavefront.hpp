// Time skewing, for CPUs: all the launches run on one slab of rows while it is in the cache, and then on the
// next. Each lags a few rows behind the one before, so that the rows it needs are done. A row is a place
// along the slowest dimension. The launches run their own code, in place.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "runtime/fusion/dataflow.hpp"

namespace clary::runtime::fusion {

class Wavefront {
public:
    /// Throws a Refusal.
    Wavefront(const Dataflow& flow, std::int64_t slab_bytes);

    /// How many launches are worth running together.
    std::size_t depth() const { return depth_; }

    struct Ids {
        std::int64_t start;
        std::int64_t stop;
    };
    /// Takes a launch's number, and the ids of its window, or none if it is to run whole.
    using Run = std::function<void(std::size_t launch, const std::optional<Ids>& window)>;

    /// Covers `count` launches, from the start of a cycle.
    void order(std::size_t count, const Run& run) const;

private:
    /// How a launch is cut. Each unit of ids counts as being at the row of its first, `id + shift`.
    struct Cut {
        std::int64_t size = 1;  ///< A launch that is not cut counts as one id.
        std::int64_t unit = 1;
        std::int64_t shift = 0;
        // How many rows from its own an id may reach.
        std::int64_t write_reach = 0;
        std::int64_t reach = 0;
        bool wraps = false;  ///< Whether that is so only on a circle.
    };

    Cut measure(const LaunchFlow& flow, int axis, Cut cut) const;
    std::vector<std::int64_t> lags(std::size_t count) const;

    int dimension_;
    std::int64_t rows_;
    std::int64_t slab_rows_;
    std::vector<Cut> cuts_;
    std::size_t depth_ = 0;
};

}  // namespace clary::runtime::fusion
