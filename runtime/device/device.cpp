#include "runtime/device/device.hpp"

#include <cstdio>

#include "runtime/device/device_state.hpp"
#include "runtime/opencl/selection.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

struct OpenDevice {
    std::weak_ptr<Device> device;
    cl_device_id own_id;  ///< Null if the context is another library's.
    cl_context context;
    cl_command_queue queue;
};

struct Registry {
    std::mutex mutex;
    std::vector<OpenDevice> entries;
};

Registry& registry() {
    static Registry& shared = *new Registry;  // Never destroyed: a user's static may close a device after us.
    return shared;
}

template <typename Matches, typename Make>
std::shared_ptr<Device> find_or_open(Matches matches, Make make, bool is_own) {
    require_unforked();
    system::watch_for_fork();
    const std::lock_guard lock(registry().mutex);
    std::erase_if(registry().entries, [](const OpenDevice& entry) { return entry.device.expired(); });
    for (const OpenDevice& entry : registry().entries) {
        if (!matches(entry)) continue;
        if (auto device = entry.device.lock()) return device;
    }
    auto device = std::make_shared<Device>(make());
    registry().entries.push_back(
        {device, is_own ? device->hardware().id : nullptr, device->context(), device->queue()});
    return device;
}

std::unique_ptr<DeviceState> with_new_queue(const Hardware& hardware, const cl::Context& context) {
    cl_int status = CL_SUCCESS;
    cl::CommandQueue queue(clCreateCommandQueue(context(), hardware.id, 0, &status));
    check(status, "clCreateCommandQueue");
    return std::make_unique<DeviceState>(hardware, context, std::move(queue));
}

/// Some drivers print only in clFinish, and some leave the text in C's buffer.
void flush_prints(DeviceState& state) {
    if (!state.has_printed.exchange(false)) return;
    state.queue.drain();
    // PoCL has printed by now, and its clFinish would not end while another thread keeps launching.
    if (!state.hardware.is_pocl()) run_blocking([&] { check(clFinish(state.queue.handle()), "clFinish"); });
    std::fflush(stdout);
}

}  // namespace

DeviceState::DeviceState(Hardware described, cl::Context its_context, cl::CommandQueue its_queue)
    : hardware(std::move(described)),
      context(std::move(its_context)),
      queue(hardware, std::move(its_queue)),
      pool(hardware, context(), queue),
      staging(context(), queue),
      faults(context(), queue, stages_transfers()) {}

void DeviceState::settle(const Access& read) {
    require_unforked();
    flush_prints(*this);
    if (!faults.collect()) queue.drain_if_busy();
    pool.note_wait();
    faults.raise(read);
}

void DeviceState::drain() {
    require_unforked();
    flush_prints(*this);
    if (!faults.collect()) queue.drain();
    pool.note_wait();
}

std::vector<std::shared_ptr<Program>> DeviceState::live_programs() {
    std::vector<std::shared_ptr<Program>> live;
    const std::lock_guard lock(programs_mutex);
    for (const auto& [key, program] : programs) {
        if (auto held = program.lock()) live.push_back(std::move(held));
    }
    return live;
}

std::vector<std::shared_ptr<Device>> open_devices() {
    std::vector<std::shared_ptr<Device>> devices;
    if (system::forked) return devices;
    const std::lock_guard lock(registry().mutex);
    for (const OpenDevice& entry : registry().entries) {
        if (auto device = entry.device.lock()) devices.push_back(std::move(device));
    }
    return devices;
}

std::shared_ptr<Device> Device::open(std::string_view selector) {
    const Hardware& hardware = list_hardware().at(select_hardware(selector));
    const auto make = [&] {
        const std::array<cl_context_properties, 3> properties{
            CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(hardware.platform_id), 0};
        cl_int status = CL_SUCCESS;
        const cl::Context context(
            clCreateContext(properties.data(), 1, &hardware.id, nullptr, nullptr, &status));
        check(status, "clCreateContext");
        return with_new_queue(hardware, context);
    };
    return find_or_open([&](const OpenDevice& entry) { return entry.own_id == hardware.id; }, make, true);
}

std::shared_ptr<Device> Device::adopt(cl_command_queue queue) {
    const auto make = [&] {
        const cl::CommandQueue held(queue, true);
        constexpr std::string_view call = "clGetCommandQueueInfo";
        if ((query<CL_QUEUE_PROPERTIES>(held, call) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
            throw Error(ErrorKind::Value,
                        "Clary needs a queue that runs its commands in order, and this one is out of order.");
        }
        return std::make_unique<DeviceState>(describe_hardware(query<CL_QUEUE_DEVICE>(held, call)()),
                                             query<CL_QUEUE_CONTEXT>(held, call), held);
    };
    return find_or_open([&](const OpenDevice& entry) { return entry.queue == queue; }, make, false);
}

std::shared_ptr<Device> Device::adopt(cl_context context) {
    const auto make = [&] {
        const cl::Context held(context, true);
        return with_new_queue(describe_hardware(query<CL_CONTEXT_DEVICES>(held, "clGetContextInfo").at(0)()),
                              held);
    };
    return find_or_open([&](const OpenDevice& entry) { return entry.context == context; }, make, false);
}

Device::Device(std::unique_ptr<DeviceState> state) : state_(std::move(state)) {}

Device::~Device() {
    if (system::forked) {
        static_cast<void>(state_.release());  // NOLINT(bugprone-unused-return-value): releasing could hang.
        return;
    }
    // No hook is called from here: their interpreter may be gone.
    clFinish(queue());
    if (state_->has_printed) std::fflush(stdout);
    try {
        state_->faults.collect_plainly();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "clary: %s\n", error.what());
    }
    for (const Fault& fault : state_->faults.take_unseen()) report_unseen(fault);
}

const Hardware& Device::hardware() const {
    return state_->hardware;
}

cl_context Device::context() const {
    return state_->context();
}

cl_command_queue Device::queue() const {
    return state_->queue.handle();
}

void Device::finish() {
    state_->drain();
    state_->faults.raise();
}

MemoryUse Device::memory_use() const {
    require_unforked();
    return state_->pool.use();
}

void Device::empty_pool() {
    require_unforked();
    state_->queue.drain();
    state_->pool.empty();
    run_blocking([&] { state_->staging.empty(); });
    system::return_free_memory();
}

}  // namespace clary::runtime
