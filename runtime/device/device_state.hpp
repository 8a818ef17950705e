// The parts of an open device, which the runtime's own files reach.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/device/device.hpp"
#include "runtime/device/images.hpp"
#include "runtime/device/pool.hpp"
#include "runtime/queue/queue.hpp"

namespace clary::runtime {

class Program;

struct DeviceState {
    /// Makes a queue, unless it is given another library's.
    DeviceState(Hardware described, cl::Context its_context, cl_command_queue adopted = nullptr);

    std::vector<std::shared_ptr<Program>> live_programs();

    Hardware hardware;
    cl::Context context;
    bool has_own_context = false;  ///< Or else it is another library's.
    Queue queue;
    Pool pool;
    Images images{hardware, context(), pool};
    std::atomic<bool> has_built_source = false;

    std::mutex programs_mutex;
    std::map<std::string, std::weak_ptr<Program>> programs;  ///< By a digest of what made them.
};

/// The devices that are open now.
std::vector<std::shared_ptr<Device>> open_devices();

}  // namespace clary::runtime
