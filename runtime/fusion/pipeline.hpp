// A tile in three dimensions is nearly all halo. So there a work-group holds a flat tile, and marches it
// along the slowest dimension. Each launch of the pass is a stage that works a few planes behind the one
// before, and registers keep only the planes that a stage has yet to read.
#pragma once

#include <map>
#include <vector>

#include "runtime/fusion/gather.hpp"

namespace clary::runtime::fusion {

/// A field as it was loaded, or as a stage left it. Its newest plane has age 0, and is `lag` behind the
/// front.
struct Version {
    int field = 0;
    bool is_loaded = false;  ///< Then its newest plane is still on its way from memory.
    std::int64_t lag = 0;
    std::int64_t oldest = 0;  ///< The greatest age at which it is read.
};

struct Stage {
    std::int64_t lag = 0;
    std::vector<int> inputs;     ///< By field: its version before this stage.
    std::map<int, int> outputs;  ///< The same after it, of the fields that it writes.
};

struct Pipeline {
    std::int64_t age(const Stage& stage, int field, const Point& offset) const {
        return stage.lag - offset[2] - versions[stage.inputs[field]].lag;
    }

    std::vector<Version> versions;  ///< The first are the fields as loaded.
    std::vector<Stage> stages;
};

Pipeline plan_pipeline(const std::vector<Gather>& gathers, std::size_t fields, std::size_t cycles);

}  // namespace clary::runtime::fusion
