// The commands that run held launches together.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "runtime/queue/fusion_plan.hpp"
#include "runtime/queue/stream.hpp"

namespace clary::runtime {

/// Memory of at least a size, or null. It never waits.
using ScratchSource = std::function<std::shared_ptr<const Allocation>(std::size_t)>;

/// The queue's lock guards it.
class FusedRun {
public:
    FusedRun(Queue& queue, ScratchSource scratch) : queue_(queue), scratch_(std::move(scratch)) {}

    struct Progress {
        std::size_t launches = 0;  ///< How many of the first are done.
        std::size_t passes = 0;
    };

    /// The launches are whole cycles. Where it does fewer, it may have put the plan to rest.
    Progress run(Stream& stream, FusionPlan& plan, std::span<const IssuedLaunch> launches, std::size_t cycle);

private:
    void run_window(Stream& stream, const PreparedLaunch& launch, const fusion::Wavefront::Ids& ids);
    // These count what they have done, also if the driver then fails.
    void run_tiles(Stream& stream, const FusedKernel& kernel, std::span<const IssuedLaunch> launches,
                   std::size_t cycle, Progress& progress);
    void run_blocks(Stream& stream, const FusedKernel& kernel, std::span<const IssuedLaunch> launches,
                    std::size_t cycle, Progress& progress);
    void upload_inputs(Stream& stream, std::span<const IssuedLaunch> launches);

    Queue& queue_;
    ScratchSource scratch_;
    PreparedLaunch window_;

    cl::Buffer inputs_;
    std::size_t input_capacity_ = 0;
    /// What was sent to `inputs_`, which must last until it has arrived. The last is what that holds.
    std::deque<std::pair<std::vector<std::uint64_t>, cl::Event>> uploads_;
};

}  // namespace clary::runtime
