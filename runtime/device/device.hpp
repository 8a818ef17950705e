// An open device: one context and one in-order queue. Any thread may use it, and its buffers and kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "runtime/opencl/hardware.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/support/error.hpp"

namespace clary::runtime {

struct MemoryUse {
    std::uint64_t live_bytes = 0;
    std::uint64_t pooled_bytes = 0;
    std::uint64_t most_bytes = 0;   ///< Of both together, since the pool was last emptied.
    std::uint64_t allocations = 0;  ///< How many buffers the driver has been asked for.
};

struct DeviceState;
struct PreparedLaunch;

class Device {
public:
    /// Selects as select_hardware does. All who open the same hardware get the same object.
    static std::shared_ptr<Device> open(std::string_view selector = {});

    /// Works in another library's in-order queue, and so in its context. The same queue gives the same
    /// object, also if the queue is one of Clary's own.
    static std::shared_ptr<Device> adopt(cl_command_queue queue);

    /// Works in another library's context, on its first device. Gives a device that is already open there
    /// if there is one, and otherwise makes a queue.
    static std::shared_ptr<Device> adopt(cl_context context);

    explicit Device(std::unique_ptr<DeviceState> state);
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    /// Waits for the work in flight, and prints a fault that nobody waited for.
    ~Device();

    const Hardware& hardware() const;
    cl_context context() const;
    /// The handle, for another library alone.
    cl_command_queue export_queue();

    /// Enqueues what Kernel::prepare gave for this device.
    void launch(const PreparedLaunch& launch);

    /// Waits for all work, and throws the first Fault of this thread's launches since its last wait. The
    /// device stays usable.
    void finish();

    /// The longest side of an image of so many axes whose floats the device interpolates, or zero.
    std::size_t longest_filtered_side(manifest::Scalar scalar, int axes) const;

    FusionStatus fusion_status();
    MemoryUse memory_use() const;
    /// Releases the memory that is kept for reuse. Waits for the work that may still use it, and raises no
    /// fault.
    void empty_pool();
    /// Releases some of it, so that at most this much is left. It does not wait.
    void trim_pool(std::uint64_t bytes);

    /// For the runtime's own files.
    DeviceState& state() const { return *state_; }

private:
    std::unique_ptr<DeviceState> state_;
};

/// Waits for the work of every open device, and leaves any fault for later.
void wait_for_devices();

}  // namespace clary::runtime
