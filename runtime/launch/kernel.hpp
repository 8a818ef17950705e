// Launching one kernel of a program.
#pragma once

#include <atomic>

#include "runtime/launch/planner.hpp"

namespace clary::runtime {

class Queue;

/// Each function first checks the launch, and throws an Error that names the kernel and the parameter.
class Kernel {
public:
    Kernel(Device& device, cl_program program, const manifest::Kernel& manifest, bool hand_written);

    const manifest::Kernel& manifest() const { return planner_.kernel(); }

    /// Does not wait, unless thousands of launches are already in flight.
    void launch(const Launch& launch);

    /// Launches alone and waits. Returns the seconds that the device measured.
    double time(const Launch& launch);

    /// What `launch` would enqueue, for Device::launch. It lacks any images.
    PreparedLaunch prepare(const Launch& launch) const;

    /// The values of other steps than its own. The launch may lack the last arguments, if the steps do not
    /// ask about them.
    std::vector<std::int64_t> evaluate(const std::vector<manifest::Step>& steps, const Launch& launch) const {
        return planner_.evaluate(steps, launch);
    }

private:
    void enqueue(const Launch& launch, PlanCache& cache);

    Queue& queue_;
    Planner planner_;
    bool takes_images_;
    PlanCache last_;  ///< So that a repeated launch is not planned again, and allocates nothing.
    std::atomic_flag is_last_in_use_;
};

}  // namespace clary::runtime
