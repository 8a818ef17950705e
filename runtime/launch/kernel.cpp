#include "runtime/launch/kernel.hpp"

#include "runtime/device/device_state.hpp"

namespace clary::runtime {

Kernel::Kernel(Device& device, cl_program program, const manifest::Kernel& manifest, bool hand_written)
    : queue_(device.state().queue),
      planner_(device, program, manifest, hand_written),
      last_(planner_.empty_cache()) {}

void Kernel::launch(const Launch& launch) {
    // The queue may wait, so no lock can guard the cache. A launch that finds it in use does without.
    if (is_last_in_use_.test_and_set(std::memory_order_acquire)) return queue_.launch(prepare(launch));
    struct Release {
        std::atomic_flag& flag;
        ~Release() { flag.clear(std::memory_order_release); }
    } const release{is_last_in_use_};
    planner_.prepare(launch, last_);
    queue_.launch(last_.prepared);
    last_.prepared.scratch.reset();  // So that the pool can free it.
}

double Kernel::time(const Launch& launch) {
    return queue_.time(prepare(launch));
}

PreparedLaunch Kernel::prepare(const Launch& launch) const {
    PlanCache cache = planner_.empty_cache();
    planner_.prepare(launch, cache);
    return std::move(cache.prepared);
}

}  // namespace clary::runtime
