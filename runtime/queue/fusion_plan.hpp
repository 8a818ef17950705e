// How one cycle of launches is fused on one device, and whether that pays. The queue's lock guards it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "runtime/fusion/tile_source.hpp"
#include "runtime/fusion/wavefront.hpp"
#include "runtime/opencl/hardware.hpp"
#include "runtime/opencl/opencl.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/support/settings.hpp"

namespace clary::runtime {

/// Gives a program from the cache, or else compiles it if it may. Null if it does neither. Any thread calls
/// it.
using FusedBuilder =
    std::function<cl::Program(const std::string& source, const std::string& options, bool may_compile)>;

class FusionPlan {
public:
    FusionPlan(fusion::Cycle cycle, FuseMode mode, const Hardware& hardware, FusedBuilder builder);

    /// Counts a launch of the loop, and takes in what a build or a trial has come to.
    void note_launch();

    bool is_ready() const { return state_ == State::Ready; }
    /// Valid while a kernel is being written, loaded or built.
    const std::shared_future<void>& preparation() const { return preparation_; }
    bool is_busy() const { return state_ == State::Preparing && !has_prepared_; }
    /// Why it is not ready.
    const std::string& reason() const { return reason_; }
    /// Whether a build or a trial is still to come.
    bool is_undecided() const { return state_ < State::Ready || wants_trial() || trial_; }
    FuseMode mode() const { return mode_; }

    // These count launches, in whole cycles.

    std::size_t batch() const { return batch_; }
    /// Fewer are faster singly.
    std::size_t fewest() const { return fewest_; }
    /// How many to run singly and time before a fused run that is timed too. Zero if no trial is due.
    std::size_t launches_to_time() const;

    struct Timed {
        DeviceTimer timer;
        std::size_t launches;
    };
    void start_trial(Timed singly, Timed fused) { trial_.emplace(std::move(singly), std::move(fused)); }
    /// Runs singly for a while, and then tries again.
    void rest(std::string reason);

    // A CPU has the first, and a GPU the others.
    std::optional<fusion::Wavefront> wavefront;
    std::optional<fusion::TileKernel> tiles;
    cl::Kernel kernel;

private:
    enum class State : std::uint8_t { Preparing, Unearned, Ready, Resting, Refused };

    bool wants_trial() const { return is_ready() && mode_ != FuseMode::Always && !has_gained_; }
    void plan_wavefront();
    void start_preparing();
    /// In the background. Returns the reason if it fails for good.
    std::string prepare(bool may_compile);
    void end_preparing();
    bool has_earned_build() const;
    void end_trial();

    fusion::Cycle cycle_;
    FuseMode mode_;
    const Hardware& hardware_;
    FusedBuilder builder_;
    State state_ = State::Refused;
    std::string reason_;
    std::size_t batch_ = 0;
    std::size_t fewest_ = 0;
    std::uint64_t launches_ = 0;
    double bytes_per_launch_ = 0;

    std::optional<std::pair<Timed, Timed>> trial_;
    int trials_ = 0;
    double best_singly_ = 0;  ///< Nanoseconds for each launch.
    double best_fused_ = 0;
    bool has_gained_ = false;
    std::uint64_t rest_ = 0;  ///< The length of the last one, in launches.
    std::uint64_t rest_ends_ = 0;

    std::string failure_;  ///< The background's, like `tiles` and `kernel`, until it sets the flag.
    std::atomic<bool> has_prepared_ = false;
    std::shared_future<void> preparation_;  ///< Last, since it waits for work that uses the rest.
};

}  // namespace clary::runtime
