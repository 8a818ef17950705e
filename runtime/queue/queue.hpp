// A device's command queue, and waiting for it.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "runtime/opencl/hardware.hpp"
#include "runtime/opencl/opencl.hpp"
#include "runtime/support/fork.hpp"

namespace clary::runtime {

class Queue {
public:
    Queue(const Hardware& hardware, cl::CommandQueue queue);

    cl_command_queue handle() const { return queue_(); }

    /// Call before each command that is not waited for, with no lock held. Waits if too many are in flight.
    void admit() {
        require_unforked();
        if (admitted_.fetch_add(1, std::memory_order_relaxed) % batch == batch - 1) [[unlikely]]
            end_batch();
    }

    /// Waits for one command. Hooks::check_interrupt may end the wait.
    void wait(const cl::Event& event) const;

    /// Waits likewise for all commands. `last`, if given, has just been enqueued.
    void drain(const cl::Event& last = {});

    /// Waits with no hooks and no errors. Unlike PoCL's clFinish, it ends while others keep the queue busy.
    void catch_up() const noexcept;

    /// So that a blocking call that follows, which cannot be interrupted, is short.
    void drain_if_busy() {
        if (drained_ != admitted_) drain();
    }

    /// A second queue with profiling on, which would slow the launches of the first.
    cl_command_queue timing_handle();
    /// Makes later work wait for a command of that queue, also if the caller's wait for it is interrupted.
    void follow_timed(const cl::Event& command);

private:
    static constexpr std::uint64_t batch = 1024;

    cl::Event marker() const;
    void end_batch();

    cl::CommandQueue queue_;
    cl_device_id device_;
    bool sleeps_;
    std::atomic<std::uint64_t> admitted_ = 0;
    std::atomic<std::uint64_t> drained_ = 0;
    std::mutex mutex_;
    std::deque<cl::Event> batch_ends_;
    cl::CommandQueue timing_queue_;
};

}  // namespace clary::runtime
