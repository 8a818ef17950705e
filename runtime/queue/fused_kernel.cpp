#include "runtime/queue/fused_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "runtime/fusion/limits.hpp"
#include "runtime/support/background.hpp"

namespace clary::runtime {
namespace {

constexpr const char* is_too_short = "the loop has been too short to be worth building a fused kernel for";

const fusion::limits::Investment& investment_for(bool is_on_cpu) {
    return is_on_cpu ? fusion::limits::cpu::investment : fusion::limits::gpu::investment;
}

void check_buildable(const fusion::Cycle& cycle, const Hardware& hardware) {
    const manifest::DeviceKind kind = hardware.target.kind;
    // A CPU's variants divide in vectors, and its fused kernel may not.
    const bool rounds_alike =
        kind == manifest::DeviceKind::Gpu || (kind == manifest::DeviceKind::Cpu && hardware.rounds_division);
    if (!rounds_alike || !hardware.has_compiler || hardware.quirks.holds_one_program ||
        hardware.quirks.limits_loops)
        throw fusion::Refusal("this device cannot build a fused kernel");
    for (const fusion::CycleLaunch& launch : cycle) {
        const manifest::Stencil& stencil = launch.kernel->stencil;
        if (!stencil.is_reproducible)
            throw fusion::Refusal(launch,
                                  "was built by an offline compiler or with -cl options, so a fused kernel "
                                  "might round differently");
        if (!stencil.inexact_function.empty()) {
            throw fusion::Refusal(launch,
                                  fmt::format("calls {}, which a fused kernel might round differently on a "
                                              "CPU. Compute it before the loop, or in Python",
                                              stencil.inexact_function));
        }
    }
}

}  // namespace

FusedKernel::FusedKernel(const fusion::Cycle& cycle, const FusionDevice& device)
    : cycle_(cycle),
      device_(device),
      is_on_cpu_(device.hardware.target.kind == manifest::DeviceKind::Cpu),
      reason_(is_too_short) {
    const fusion::limits::Investment& costs = investment_for(is_on_cpu_);
    try {
        check_buildable(cycle, device.hardware);
        double bytes = 0;
        for (const fusion::CycleLaunch& launch : cycle)
            bytes += static_cast<double>(fusion::bytes_in_use({&launch, 1}));
        launch_seconds_ =
            costs.launch_seconds + bytes / costs.bytes_per_second / static_cast<double>(cycle.size());
    } catch (const fusion::Refusal& refusal) {
        refuse(refusal.what());
    }
}

void FusedKernel::refuse(std::string reason) {
    state_ = State::Refused;
    reason_ = std::move(reason);
}

void FusedKernel::advance(double launches) {
    if (state_ == State::Preparing && has_prepared_) {
        preparation_ = {};
        if (!failure_.empty()) return refuse(failure_);
        state_ = handle() != nullptr ? State::Ready : State::Unbuilt;
        reason_ = is_too_short;
    }
    const fusion::limits::Investment& limits = investment_for(is_on_cpu_);
    const double seconds = launches * launch_seconds_;
    const bool may_compile = seconds >= limits.seconds_for_build;
    if (state_ == State::Unwritten ? seconds >= limits.seconds_for_search
                                   : state_ == State::Unbuilt && may_compile)
        start_preparing(may_compile);
}

void FusedKernel::start_preparing(bool may_compile) {
    has_prepared_ = false;
    state_ = State::Preparing;
    reason_ = "its fused kernel was still being built or loaded. Later runs find it in the cache";
    expect_background();
    try {
        preparation_ = std::async(std::launch::async, [this, may_compile] {
            if (!run_as_background([&] { failure_ = prepare(may_compile); }))
                failure_ = "the process is ending";
            has_prepared_ = true;
        });
    } catch (const std::system_error&) {
        refuse("no thread could be started to build a fused kernel");
    }
}

std::string FusedKernel::prepare(bool may_compile) {
    const Hardware& hardware = device_.hardware;
    const auto take = [this](const cl::Program& program) { receive(program); };
    try {
        if (is_on_cpu_) {
            if (!blocks)
                blocks = fusion::write_block_kernel(fusion::find_dataflow(cycle_), hardware.compute_units);
            device_.builder({blocks->source, may_compile, take});
            return "";
        }
        const fusion::GpuShape gpu{
            hardware.compute_units,
            static_cast<std::int64_t>(std::min(hardware.largest_group, hardware.group_limits[0])),
            static_cast<std::int64_t>(hardware.target.local_bytes)};
        if (!tiles) tiles = fusion::write_tile_kernel(fusion::find_dataflow(cycle_), gpu);
        device_.builder({tiles->source, may_compile, take});
        return "";
    } catch (const fusion::Refusal& refusal) {
        return refusal.what();
    } catch (const std::exception& error) {
        return fmt::format("its fused kernel could not be built: {}", error.what());
    }
}

void FusedKernel::receive(const cl::Program& program) {
    cl_int status = CL_SUCCESS;
    handle = cl::Kernel(clCreateKernel(program(), "fused", &status));
    check(status, "clCreateKernel");
    if (!blocks) return;
    jobs = cl::Buffer(clCreateBuffer(device_.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                     blocks->jobs.size() * sizeof(cl_int), blocks->jobs.data(), &status));
    check(status, "clCreateBuffer");
    rehearse(*this, device_);
    blocks->jobs = std::vector<std::int32_t>();
}

}  // namespace clary::runtime
