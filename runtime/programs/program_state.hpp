// What a program is made of, for the files that build and load one.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/opencl/opencl.hpp"
#include "runtime/programs/program.hpp"
#include "runtime/queue/fused_kernel.hpp"

namespace clary::runtime {

struct ProgramState {
    /// Has the driver build or load the image. `name` stands for it in messages.
    ProgramState(std::shared_ptr<Device> owner, Image loaded, Origin origin, std::string_view name);

    /// The binary, with the manifest.
    Image binary() const;

    /// Caches the binary, if that was put off and has not been done since.
    void write_pending_cache_entry();

    std::shared_ptr<Device> device;
    Image image;  ///< Always with a manifest.
    Origin origin;
    std::optional<Image> source;
    cl::Program handle;
    std::deque<Kernel> kernels;

    std::mutex pending_mutex;
    std::string pending_key;  ///< Under which the binary is yet to be cached.
};

/// The program that `identity` names on this device: one that is alive, or else what `make` gives.
std::shared_ptr<Program> share_program(Device& device, const std::string& identity,
                                       const std::function<std::unique_ptr<ProgramState>()>& make);

/// The queue's FusedBuilder.
void build_fused(const Device& device, const FusedSource& source);

}  // namespace clary::runtime
