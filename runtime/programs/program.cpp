#include "runtime/programs/program.hpp"

#include <fmt/core.h>

#include <functional>
#include <utility>

#include "runtime/device/device_state.hpp"
#include "runtime/formats/bundle.hpp"
#include "runtime/programs/cache.hpp"
#include "runtime/programs/driver.hpp"
#include "runtime/programs/inspect.hpp"
#include "runtime/programs/program_state.hpp"
#include "runtime/support/background.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

std::string kernel_names(const manifest::Program& program) {
    std::vector<std::string> names;
    for (const manifest::Kernel& kernel : program.kernels) names.push_back(kernel.name);
    return names.empty() ? "no kernels" : join(names, ", ");
}

}  // namespace

ProgramState::ProgramState(std::shared_ptr<Device> owner, Image loaded, Origin origin, std::string_view name)
    : device(std::move(owner)),
      image(std::move(loaded)),
      origin(origin),
      handle(build_with_driver(*device, image, name)) {
    device->state().queue.set_builder(std::bind_front(build_fused, std::cref(*device)));
    if (image.hand_written)
        image.manifest = inspect_program(handle, image.manifest, device->hardware().quirks);
    for (const manifest::Kernel& kernel : image.manifest->kernels)
        kernels.emplace_back(*device, handle(), kernel, image.hand_written);
}

Image ProgramState::binary() const {
    if (image.format != ImageFormat::Source) return image;
    Image fetched = fetch_binary(*device, handle);
    fetched.manifest = image.manifest;
    fetched.hand_written = image.hand_written;
    return fetched;
}

void ProgramState::write_pending_cache_entry() {
    std::string key;
    {
        const std::lock_guard lock(pending_mutex);
        key = std::exchange(pending_key, {});
    }
    if (key.empty()) return;
    if (device->hardware().quirks.compiles_at_launch) device->state().queue.wait_without_hooks();
    std::optional<Image> fetched;
    try {
        fetched = binary();
    } catch (const Error&) {
        return;  // The program works without its entry.
    }
    store_in_cache(key, *fetched);
}

std::shared_ptr<Program> share_program(Device& device, const std::string& identity,
                                       const std::function<std::unique_ptr<ProgramState>()>& make) {
    require_unforked();
    DeviceState& state = device.state();
    {
        const std::lock_guard lock(state.programs_mutex);
        std::erase_if(state.programs, [](const auto& entry) { return entry.second.expired(); });
        if (const auto found = state.programs.find(identity); found != state.programs.end()) {
            if (auto alive = found->second.lock()) return alive;
        }
    }
    if (state.hardware.quirks.holds_one_program) {
        if (const auto held = state.live_programs(); !held.empty()) {
            throw Error(ErrorKind::Build,
                        fmt::format("{} holds one program at a time, and already has one ({}). Annotate or "
                                    "declare the types of every kernel's parameters, and define them all "
                                    "before the first launch, so that they are built together.",
                                    state.hardware.name, kernel_names(held.front()->manifest())));
        }
        state.queue.wait();  // The last program's kernels may still be running.
    }
    std::shared_ptr<Program> program;
    {
        std::string names;
        ObservedCall call(Activity::Kind::Build, state.hardware);
        program = std::make_shared<Program>(make());
        if (call.is_observed()) call.activity.text = names = kernel_names(program->manifest());
    }
    const std::lock_guard lock(state.programs_mutex);
    // Another thread may have made the same program meanwhile, and both must be listed.
    if (!state.programs.emplace(identity, program).second) state.programs.emplace(unique_name(), program);
    return program;
}

Program::Program(std::unique_ptr<ProgramState> state) : state_(std::move(state)) {}

Program::~Program() {
    if (system::forked) {
        static_cast<void>(state_.release());  // NOLINT(bugprone-unused-return-value): releasing could hang.
        return;
    }
    try {
        state_->write_pending_cache_entry();
    } catch (...) {  // A warning that the host turned into an error has nowhere to go.
    }
}

const std::shared_ptr<Device>& Program::device() const {
    return state_->device;
}

const manifest::Program& Program::manifest() const {
    return *state_->image.manifest;
}

bool Program::hand_written() const {
    return state_->image.hand_written;
}

Origin Program::origin() const {
    return state_->origin;
}

Kernel& Program::kernel(std::string_view name) {
    for (Kernel& kernel : state_->kernels) {
        if (kernel.manifest().name == name) return kernel;
    }
    throw Error(ErrorKind::Value,
                fmt::format("The program has no kernel '{}'. It has {}.", name, kernel_names(manifest())));
}

void Program::save(const std::filesystem::path& path, bool with_source) {
    state_->device->state().queue.wait();  // So that PoCL's binary has what it compiled for the launches.
    std::vector<Image> images{state_->binary()};
    if (with_source && state_->source) images.push_back(*state_->source);
    write_file(path, write_bundle(images));
}

std::vector<Fault> finish_devices() {
    std::vector<Fault> faults;
    for (const std::shared_ptr<Device>& device : open_devices()) {
        for (Fault& fault : device->state().queue.take_unseen_faults()) faults.push_back(std::move(fault));
        for (const std::shared_ptr<Program>& program : device->state().live_programs())
            program->state().write_pending_cache_entry();
    }
    wait_for_background();
    return faults;
}

}  // namespace clary::runtime
