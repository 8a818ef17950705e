#include "runtime/queue/events.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

using namespace std::chrono_literals;
using WaitClock = std::chrono::steady_clock;

constexpr auto interrupt_interval = 25ms;

/// Notified by the driver whenever an event that somebody waits for ends.
struct Completions {
    std::mutex mutex;
    std::condition_variable changed;
    std::uint64_t count = 0;
};

Completions& completions() {
    static Completions& shared =
        *new Completions;  // Never destroyed: a driver's thread may use it during exit.
    return shared;
}

void CL_CALLBACK note_completion(cl_event, cl_int, void*) {
    {
        const std::lock_guard lock(completions().mutex);
        ++completions().count;
    }
    completions().changed.notify_all();
}

bool has_ended(const cl::Event& event) {
    return query<CL_EVENT_COMMAND_EXECUTION_STATUS>(event, "clGetEventInfo") <= CL_COMPLETE;
}

}  // namespace

void sleep_until_ended(const cl::Event& event) {
    if (has_ended(event)) return;
    check(clSetEventCallback(event(), CL_COMPLETE, note_completion, nullptr), "clSetEventCallback");
    std::uint64_t seen = 0;
    auto next_check = WaitClock::now() + interrupt_interval;
    do {
        {
            std::unique_lock lock(completions().mutex);
            completions().changed.wait_until(lock, next_check, [&] { return completions().count != seen; });
            seen = completions().count;
        }
        if (WaitClock::now() >= next_check) {
            hooks().check_interrupt();
            next_check = WaitClock::now() + interrupt_interval;
        }
    } while (!has_ended(event));
}

void poll_until_ended(const cl::Event& event) {
    const auto start = WaitClock::now();
    auto next_check = start + interrupt_interval;
    while (!has_ended(event)) {
        const auto now = WaitClock::now();
        if (now >= next_check) {
            hooks().check_interrupt();
            next_check = now + interrupt_interval;
        }
        if (now - start < 20ms) {
            std::this_thread::yield();
        } else {
            std::this_thread::sleep_for(
                std::min<WaitClock::duration>((now - start) / 100, interrupt_interval));
        }
    }
}

}  // namespace clary::runtime
