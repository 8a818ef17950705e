// How a profiler learns what every device does. With no observer, each command tests one flag.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/queue/prepared_launch.hpp"

namespace clary::runtime {

struct Hardware;

/// Stands for the caller's place in its program.
using Tag = std::uint64_t;

/// A launch, and who asked for it.
struct IssuedLaunch {
    PreparedLaunch launch;
    Tag tag = 0;
};

/// Nanoseconds by the device's clock.
struct DeviceInterval {
    std::uint64_t queued =
        0;  ///< When the host gave it the first command, which ties the two clocks together.
    std::uint64_t start = 0;
    std::uint64_t end = 0;
};

/// Gives nothing until the commands have ended, or if they failed. It never waits, and may be kept.
using DeviceTimer = std::function<std::optional<DeviceInterval>()>;

/// What it points to lasts only for the call of `note`.
struct Activity {
    enum class Kind : std::uint8_t {
        // Commands that the host does not wait for. They have a timer.
        Launch,
        Fused,
        Fill,
        Copy,
        // The host waits for these, and so for the device's earlier work too.
        Read,
        Write,
        Map,
        Wait,
        Build,
    };

    Kind kind = Kind::Wait;
    const Hardware* hardware = nullptr;
    Tag tag = 0;  ///< Zero for a build in the background.
    std::chrono::steady_clock::time_point start{};
    std::chrono::steady_clock::time_point end{};
    DeviceTimer timer{};
    std::size_t bytes = 0;  ///< Of a fill, a copy or a transfer.
    /// One for a Launch. For a Fused run, all that it stands for.
    std::span<const IssuedLaunch> launches{};
    std::size_t passes = 0;  ///< A Fused run's trips over memory.
    /// For a Launch, why it was not fused, which is of interest if it repeats. For a Build, what is built.
    std::string_view text{};
};

class Observer {
public:
    virtual ~Observer() = default;

    /// Called on the thread that asks for something, as it asks, with no lock held.
    virtual Tag tag() = 0;
    /// Called on any thread, and perhaps with a queue's lock held. It must not wait, or use the runtime.
    virtual void note(const Activity& activity) noexcept = 0;
};

/// Null for none. Held launches are noted when they run, so wait for the devices first.
void set_observer(std::shared_ptr<Observer> observer);

extern std::atomic<bool> has_observer;
std::shared_ptr<Observer> installed_observer();

inline std::shared_ptr<Observer> current_observer() {
    return has_observer.load(std::memory_order_relaxed) ? installed_observer() : nullptr;
}

/// Notes the time from its making to its end. Of several on one thread, only the outermost does.
class ObservedCall {
public:
    ObservedCall(Activity::Kind kind, const Hardware& hardware, std::size_t bytes = 0,
                 std::string_view text = {}, bool has_caller = true);
    ObservedCall(const ObservedCall&) = delete;
    ObservedCall& operator=(const ObservedCall&) = delete;
    ~ObservedCall();

    bool is_observed() const { return observer_ != nullptr; }

    Activity activity;

private:
    std::shared_ptr<Observer> observer_;
};

struct FusionStatus {
    std::uint64_t launches = 0;  ///< That have run fused, on one device.
    bool is_undecided = false;   ///< Whether the latest loop waits for a build or a trial.
    std::string reason;          ///< Why its launches run singly, if they do.
};

}  // namespace clary::runtime
