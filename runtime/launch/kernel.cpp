#include "runtime/launch/kernel.hpp"

#include "runtime/device/device_state.hpp"
#include "runtime/launch/image_arguments.hpp"

namespace clary::runtime {

Kernel::Kernel(Device& device, cl_program program, const manifest::Kernel& manifest, bool hand_written)
    : queue_(device.state().queue),
      planner_(device, program, manifest, hand_written),
      takes_images_(takes_images(manifest)),
      last_(planner_.empty_cache()) {}

void Kernel::launch(const Launch& launch) {
    // The queue may wait, so no lock can guard the cache. A launch that finds it in use does without.
    if (is_last_in_use_.test_and_set(std::memory_order_acquire)) {
        PlanCache own = planner_.empty_cache();
        return enqueue(launch, own);
    }
    struct Release {
        std::atomic_flag& flag;
        ~Release() { flag.clear(std::memory_order_release); }
    } const release{is_last_in_use_};
    enqueue(launch, last_);
    last_.prepared.scratch.reset();  // So that the pool can free it.
}

void Kernel::enqueue(const Launch& launch, PlanCache& cache) {
    planner_.prepare(launch, cache);
    if (!takes_images_) return queue_.launch(cache.prepared);
    const ImageArguments images(planner_.formals(), cache.bindings, cache.prepared);
    queue_.launch(cache.prepared);
    images.copy_back();
}

double Kernel::time(const Launch& launch) {
    PlanCache cache = planner_.empty_cache();
    planner_.prepare(launch, cache);
    if (!takes_images_) return queue_.time(cache.prepared);
    const ImageArguments images(planner_.formals(), cache.bindings, cache.prepared);
    const double seconds = queue_.time(cache.prepared);
    images.copy_back();
    return seconds;
}

PreparedLaunch Kernel::prepare(const Launch& launch) const {
    PlanCache cache = planner_.empty_cache();
    planner_.prepare(launch, cache);
    return std::move(cache.prepared);
}

}  // namespace clary::runtime
