// Holds back the launches of a loop, to run them fused. Any other command or wait first lets them go.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "runtime/queue/fused_run.hpp"
#include "runtime/queue/loop.hpp"

namespace clary::runtime {

/// A part of the Queue, whose lock the caller holds unless a function says otherwise.
class Holder {
public:
    Holder(Queue& queue, ScratchSource scratch) : queue_(queue), fused_run_(queue, std::move(scratch)) {}

    /// Holds the launch, or enqueues it after those that are held.
    void launch(const PreparedLaunch& launch, Tag tag, Observer* observer);

    /// Whether `interrupt` and `forget` would do anything. It needs no lock.
    bool is_watching() const { return is_watching_.load(std::memory_order_acquire); }
    /// Something else comes, such as "a read". Enqueues what is held.
    void interrupt(const char* cause) noexcept;
    /// The same if the loop uses this memory, which it may then do no more.
    void forget(cl_mem memory, const char* cause) noexcept;
    /// Enqueues what is held, and holds nothing from now on.
    void stop(const char* reason) noexcept;

    /// With no lock. Keeps the host from getting far ahead of the device while there is something to learn,
    /// since a launch that has been enqueued singly cannot be fused later.
    void pause_if_due() {
        if (is_pause_due_.load(std::memory_order_relaxed)) [[unlikely]]
            pause();
    }
    /// With no lock, after `stop`. Ends its threads.
    void close() noexcept;

    FusionStatus status() const;
    /// The serials of those whose launches are held, or are being let go.
    std::span<const std::uint64_t> threads() const { return threads_; }

    FusedBuilder builder;

private:
    struct KnownLoop {
        Loop loop;
        std::shared_ptr<FusionPlan> plan{};
        bool is_trusted = true;  ///< Whether its last streak was long enough to fuse.
    };

    /// Returns whether the launch is the next of a loop that can be fused now.
    bool follow(const PreparedLaunch& launch);
    /// Puts the launch's loop first. Returns whether it has one, and it has settled.
    bool find_loop(const PreparedLaunch& launch);
    std::shared_ptr<FusionPlan> plan_for(const Loop& loop);
    void hold(const PreparedLaunch& launch, Tag tag);
    void release() noexcept;
    std::size_t run_fused(std::span<const IssuedLaunch> launches, Observer* observer);
    /// For CLARY_VERIFY: runs them fused and then singly, and keeps any difference for the next wait.
    std::size_t run_both_ways(std::span<const IssuedLaunch> launches, Observer* observer);
    /// Returns the timer, if it is timed.
    DeviceTimer run_singly(std::span<const IssuedLaunch> launches, bool is_timed, Observer* observer,
                           std::string_view why);
    std::string why_single() const;
    void end_streak();

    /// Has the next launch wait until no more than `ahead` of the earlier calls are unfinished.
    void pace(std::size_t ahead);
    void pause();
    /// The thread that lets launches go when the device runs dry, as while the host computes or sleeps.
    void watch();

    Queue& queue_;
    FusedRun fused_run_;
    std::atomic<bool> is_watching_ = false;
    const char* stopped_ = nullptr;

    LoopFinder finder_;
    std::list<KnownLoop> loops_;  ///< The latest first. A time step may hold several, one after another.
    FuseMode mode_ = FuseMode::IfItPays;
    std::shared_ptr<FusionPlan> plan_;  ///< Of the last launch's loop, if that has one.
    std::map<std::string, std::shared_ptr<FusionPlan>> plans_;  ///< By the loop's key.

    std::vector<IssuedLaunch> held_;  ///< Only the first `count_`. The rest keep their storage.
    std::size_t count_ = 0;
    std::vector<std::uint64_t> threads_;
    std::size_t unnoted_ =
        0;  ///< Launches that the plan has not heard of, since it may not change under them.
    std::uint64_t releases_ = 0;
    std::uint64_t fused_ = 0;
    std::size_t streak_ = 0;  ///< Launches since anything else came, or since one came out of turn.

    // For `why_single`.
    bool was_exposed_ = false;
    const EntryPoint* opener_ = nullptr;                ///< Of the first launch after the last interruption.
    bool is_reopened_ = false;                          ///< Whether it also came first after the one before.
    const char* cause_ = nullptr;                       ///< The last interruption.
    std::shared_ptr<const manifest::Kernel> intruder_;  ///< Its kernel, if it was one with no stencil.

    std::size_t unpaced_ = 0;
    std::deque<cl::Event> paces_;
    cl::Event pause_;
    std::atomic<bool> is_pause_due_ = false;

    std::thread watcher_;
    std::condition_variable wake_;
    bool is_asleep_ = false;
};

}  // namespace clary::runtime
