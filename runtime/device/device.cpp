#include "runtime/device/device.hpp"

#include <array>

#include "runtime/device/device_state.hpp"
#include "runtime/opencl/selection.hpp"

namespace clary::runtime {
namespace {

struct Registry {
    std::mutex mutex;
    std::vector<std::weak_ptr<Device>> devices;
};

Registry& registry() {
    static Registry& shared = *new Registry;  // Never destroyed: a user's static may close a device after us.
    return shared;
}

/// With the registry's lock held. Let go of the result after the lock, since closing a device waits.
std::vector<std::shared_ptr<Device>> live_devices() {
    std::erase_if(registry().devices, [](const auto& device) { return device.expired(); });
    std::vector<std::shared_ptr<Device>> live;
    for (const std::weak_ptr<Device>& device : registry().devices) {
        if (auto held = device.lock()) live.push_back(std::move(held));
    }
    return live;
}

template <typename Matches, typename Make>
std::shared_ptr<Device> find_or_open(Matches matches, Make make) {
    require_unforked();
    system::watch_for_fork();
    std::vector<std::shared_ptr<Device>> live;
    const std::lock_guard lock(registry().mutex);
    live = live_devices();
    for (const std::shared_ptr<Device>& device : live) {
        if (matches(device->state())) return device;
    }
    auto device = std::make_shared<Device>(make());
    registry().devices.push_back(device);
    return device;
}

}  // namespace

DeviceState::DeviceState(Hardware described, cl::Context its_context, cl_command_queue adopted)
    : hardware(std::move(described)),
      context(std::move(its_context)),
      queue(
          hardware, context(), adopted, [this] { pool.note_wait(); },
          [this](std::size_t size) { return pool.scratch(size); }),
      pool(hardware, context(), queue) {}

std::vector<std::shared_ptr<Program>> DeviceState::live_programs() {
    std::vector<std::shared_ptr<Program>> live;
    const std::lock_guard lock(programs_mutex);
    for (const auto& [key, program] : programs) {
        if (auto held = program.lock()) live.push_back(std::move(held));
    }
    return live;
}

void wait_for_devices() {
    for (const std::shared_ptr<Device>& device : open_devices()) device->state().queue.wait();
}

std::vector<std::shared_ptr<Device>> open_devices() {
    if (system::forked) return {};
    const std::lock_guard lock(registry().mutex);
    return live_devices();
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
        auto state = std::make_unique<DeviceState>(hardware, context);
        state->has_own_context = true;
        return state;
    };
    return find_or_open(
        [&](const DeviceState& open) { return open.has_own_context && open.hardware.id == hardware.id; },
        make);
}

std::shared_ptr<Device> Device::adopt(cl_command_queue queue) {
    const auto make = [&] {
        auto [hardware, context] = describe_queue(queue);
        return std::make_unique<DeviceState>(std::move(hardware), std::move(context), queue);
    };
    return find_or_open([&](const DeviceState& open) { return open.queue.has_handle(queue); }, make);
}

std::shared_ptr<Device> Device::adopt(cl_context context) {
    const auto make = [&] {
        const cl::Context held(context, true);
        return std::make_unique<DeviceState>(
            describe_hardware(query<CL_CONTEXT_DEVICES>(held, "clGetContextInfo").at(0)()), held);
    };
    return find_or_open([&](const DeviceState& open) { return open.context() == context; }, make);
}

Device::Device(std::unique_ptr<DeviceState> state) : state_(std::move(state)) {}

Device::~Device() {
    if (system::forked) {
        static_cast<void>(state_.release());  // NOLINT(bugprone-unused-return-value): releasing could hang.
        return;
    }
    state_->queue.close();
}

const Hardware& Device::hardware() const {
    return state_->hardware;
}

cl_context Device::context() const {
    return state_->context();
}

cl_command_queue Device::export_queue() {
    return state_->queue.export_handle();
}

void Device::launch(const PreparedLaunch& launch) {
    state_->queue.launch(launch);
}

void Device::finish() {
    state_->queue.wait_and_check();
}

FusionStatus Device::fusion_status() {
    return state_->queue.fusion_status();
}

void Device::trim_pool(std::uint64_t bytes) {
    state_->pool.trim(bytes);
}

MemoryUse Device::memory_use() const {
    require_unforked();
    return state_->pool.use();
}

std::size_t Device::longest_filtered_side(manifest::Scalar scalar, int axes) const {
    return state_->images.longest_filtered_side(scalar, axes);
}

void Device::empty_pool() {
    state_->queue.wait();
    state_->pool.empty();
    state_->images.empty();
    state_->queue.trim();
    system::return_free_memory();
}

}  // namespace clary::runtime
