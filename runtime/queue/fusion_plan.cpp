#include "runtime/queue/fusion_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "runtime/fusion/limits.hpp"
#include "runtime/support/background.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

std::size_t whole_cycles(std::size_t launches, std::size_t cycle) {
    return (launches + cycle - 1) / cycle * cycle;
}

}  // namespace

FusionPlan::FusionPlan(fusion::Cycle cycle, FuseMode mode, const Hardware& hardware, FusedBuilder builder)
    : cycle_(std::move(cycle)), mode_(mode), hardware_(hardware), builder_(std::move(builder)) {
    try {
        if (hardware.target.kind == manifest::DeviceKind::Cpu) {
            plan_wavefront();
            return;
        }
        if (hardware.target.kind != manifest::DeviceKind::Gpu || !hardware.has_compiler ||
            hardware.holds_one_program)
            throw fusion::Refusal("this device cannot build a fused kernel");
        for (const fusion::CycleLaunch& launch : cycle_) {
            if (!launch.kernel->stencil.is_reproducible) {
                throw fusion::Refusal(
                    launch,
                    "was built by an offline compiler or with -cl options, so a fused kernel "
                    "might round differently");
            }
            bytes_per_launch_ +=
                static_cast<double>(fusion::bytes_in_use({&launch, 1})) / static_cast<double>(cycle_.size());
        }
        start_preparing();
    } catch (const fusion::Refusal& refusal) {
        reason_ = refusal.what();
    }
}

void FusionPlan::plan_wavefront() {
    namespace cpu = fusion::limits::cpu;
    const std::int64_t bytes = fusion::bytes_in_use(cycle_);
    if (bytes < cpu::least_bytes && mode_ != FuseMode::Always) {
        throw fusion::Refusal(fmt::format(
            "the loop's arrays take only {}, so they stay in the cache as it is", describe_bytes(bytes)));
    }
    const std::int64_t slab =
        std::min(cpu::slab_bytes_per_core * hardware_.compute_units, cpu::most_slab_bytes);
    batch_ = wavefront.emplace(fusion::find_dataflow(cycle_), std::min(slab, bytes / 4)).depth();
    fewest_ = std::min(batch_, whole_cycles(fusion::limits::timed_launches, cycle_.size()));
    state_ = State::Ready;
}

bool FusionPlan::has_earned_build() const {
    return mode_ == FuseMode::Always || launches_ >= fusion::limits::gpu::launches_for_build ||
           static_cast<double>(launches_) * bytes_per_launch_ >= fusion::limits::gpu::bytes_for_build;
}

void FusionPlan::start_preparing() {
    has_prepared_ = false;
    state_ = State::Preparing;
    reason_ = "its fused kernel was still being built or loaded. Later runs find it in the cache";
    expect_background();
    try {
        preparation_ = std::async(std::launch::async, [this, may_compile = has_earned_build()] {
            if (!run_as_background([&] { failure_ = prepare(may_compile); }))
                failure_ = "the process is ending";
            has_prepared_ = true;
        });
    } catch (const std::system_error&) {
        state_ = State::Refused;
        reason_ = "no thread could be started to build a fused kernel";
    }
}

std::string FusionPlan::prepare(bool may_compile) {
    try {
        if (!tiles) {
            tiles = fusion::write_tile_kernel(
                fusion::find_dataflow(cycle_),
                {hardware_.compute_units,
                 static_cast<std::int64_t>(std::min(hardware_.largest_group, hardware_.group_limits[0])),
                 static_cast<std::int64_t>(hardware_.target.local_bytes)});
        }
        const std::string options =
            hardware_.has_extension("cl_nv_compiler_options")
                ? fmt::format("-cl-nv-maxrregcount={}", fusion::limits::gpu::most_registers)
                : "";
        const cl::Program program = builder_(tiles->source, options, may_compile);
        if (program() == nullptr) return "";
        cl_int status = CL_SUCCESS;
        kernel = cl::Kernel(clCreateKernel(program(), "fused", &status));
        check(status, "clCreateKernel");
        return "";
    } catch (const fusion::Refusal& refusal) {
        return refusal.what();
    } catch (const std::exception& error) {
        return fmt::format("its fused kernel could not be built: {}", error.what());
    }
}

void FusionPlan::end_preparing() {
    preparation_ = {};
    if (!failure_.empty() || !tiles) {
        state_ = State::Refused;
        reason_ = failure_;
    } else if (kernel() == nullptr) {
        state_ = State::Unearned;
        reason_ = "the loop has been too short to be worth building a fused kernel for";
    } else {
        state_ = State::Ready;
        batch_ = 2 * tiles->tiling.passes.size() * cycle_.size();
        fewest_ = 2 * cycle_.size();
        if (mode_ != FuseMode::Always)
            fewest_ = std::max(fewest_, whole_cycles(std::min<std::size_t>(batch_ / 2, 12), cycle_.size()));
    }
}

void FusionPlan::note_launch() {
    ++launches_;
    if (state_ == State::Preparing && has_prepared_) end_preparing();
    if (state_ == State::Unearned && has_earned_build()) start_preparing();
    if (state_ == State::Resting && launches_ >= rest_ends_) state_ = State::Ready;
    if (trial_) end_trial();
}

std::size_t FusionPlan::launches_to_time() const {
    return wants_trial() && !trial_ ? whole_cycles(fusion::limits::timed_launches, cycle_.size()) : 0;
}

void FusionPlan::end_trial() {
    if (!trial_) return;
    const auto [singly, fused] = *std::exchange(trial_, std::nullopt);
    const auto take = [&](const Timed& timed, double& best) {
        const std::optional<DeviceInterval> interval = timed.timer();
        if (!interval) return;
        const double each =
            static_cast<double>(interval->end - interval->start) / static_cast<double>(timed.launches);
        best = best > 0 ? std::min(best, each) : each;
    };
    take(singly, best_singly_);
    take(fused, best_fused_);
    const double gain = best_fused_ > 0 ? best_singly_ / best_fused_ : 0;
    const bool is_last = ++trials_ >= fusion::limits::most_trials;
    has_gained_ = gain >= (is_last ? fusion::limits::least_gain : fusion::limits::clear_gain);
    if (has_gained_ && tiles) {
        // A shorter run takes no longer than this one did.
        const auto break_even =
            static_cast<std::size_t>(std::ceil(static_cast<double>(fused.launches) / gain));
        fewest_ = std::clamp(whole_cycles(break_even, cycle_.size()), 2 * cycle_.size(), batch_);
    }
    if (!has_gained_ && is_last)
        rest(fmt::format("fused, it ran at {:.2f} times the speed on this device, which is no gain", gain));
}

void FusionPlan::rest(std::string reason) {
    constexpr std::uint64_t first_rest_in_batches = 100;
    rest_ = std::max(4 * rest_, first_rest_in_batches * batch_);
    rest_ends_ = launches_ + rest_;
    state_ = State::Resting;
    reason_ = std::move(reason);
    trials_ = 0;
    best_singly_ = best_fused_ = 0;
}

}  // namespace clary::runtime
