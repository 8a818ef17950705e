// The kernel for one cycle of launches, which a thread of its own writes and builds while the loop goes on.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>

#include "runtime/fusion/block_source.hpp"
#include "runtime/fusion/tile_source.hpp"
#include "runtime/opencl/hardware.hpp"
#include "runtime/opencl/opencl.hpp"

namespace clary::runtime {

struct FusedSource {
    const std::string& text;
    bool may_compile;  ///< Or else only the cache may have it.
    /// Gets the program, if there is one, before it goes into the cache.
    std::function<void(const cl::Program&)> receive;
};

/// Any thread calls it.
using FusedBuilder = std::function<void(const FusedSource&)>;

struct FusionDevice {
    const Hardware& hardware;
    cl_context context;
    FusedBuilder builder;
};

class FusedKernel {
public:
    FusedKernel(const fusion::Cycle& cycle, const FusionDevice& device);

    /// Takes the next step that a loop of this many launches is worth, and takes in the end of the last.
    void advance(double launches);

    bool is_ready() const { return state_ == State::Ready; }
    bool is_refused() const { return state_ == State::Refused; }
    /// Why it is not ready.
    const std::string& reason() const { return reason_; }
    /// Valid while the thread's result has not been taken in.
    const std::shared_future<void>& preparation() const { return preparation_; }
    bool is_busy() const { return state_ == State::Preparing && !has_prepared_; }

    // Once it is ready. A GPU has tiles, and a CPU has blocks and their jobs.
    std::optional<fusion::TileKernel> tiles;
    std::optional<fusion::BlockKernel> blocks;
    cl::Buffer jobs;
    cl::Kernel handle;

private:
    enum class State : std::uint8_t { Unwritten, Preparing, Unbuilt, Ready, Refused };

    void start_preparing(bool may_compile);
    /// In the background. Returns the reason if it fails for good.
    std::string prepare(bool may_compile);
    void receive(const cl::Program& program);
    void refuse(std::string reason);

    const fusion::Cycle& cycle_;
    FusionDevice device_;
    bool is_on_cpu_;
    State state_ = State::Unwritten;
    std::string reason_;
    double launch_seconds_ = 0;  ///< An estimate for a single launch.

    std::string failure_;  ///< The thread's, like the public members, until it sets the flag.
    std::atomic<bool> has_prepared_ = false;
    std::shared_future<void> preparation_;  ///< Last, since it waits for work that uses the rest.
};

/// Runs no jobs, on a queue of its own. PoCL compiles a kernel again at its first launch.
void rehearse(const FusedKernel& kernel, const FusionDevice& device);

}  // namespace clary::runtime
