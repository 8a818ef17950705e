// The parts of an open device, which the runtime's own files reach.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/device/device.hpp"
#include "runtime/device/pool.hpp"
#include "runtime/queue/faults.hpp"
#include "runtime/queue/queue.hpp"
#include "runtime/queue/staging.hpp"

namespace clary::runtime {

class Program;

struct DeviceState {
    DeviceState(Hardware described, cl::Context its_context, cl::CommandQueue its_queue);

    /// What precedes a read: Device::finish, with no wait if Clary has enqueued nothing since the last one.
    void settle(const Access& read = {});

    /// Waits for all work, and raises no fault.
    void drain();

    bool stages_transfers() const {
        return hardware.target.kind == manifest::DeviceKind::Gpu && !hardware.shares_host_memory;
    }

    std::vector<std::shared_ptr<Program>> live_programs();

    Hardware hardware;
    cl::Context context;
    Queue queue;
    Pool pool;
    Staging staging;
    Faults faults;
    std::atomic<bool> has_printed = false;
    std::atomic<bool> has_built_source = false;

    std::mutex programs_mutex;
    std::map<std::string, std::weak_ptr<Program>> programs;  ///< By a digest of what made them.
};

/// The devices that are open now.
std::vector<std::shared_ptr<Device>> open_devices();

}  // namespace clary::runtime
