#include "runtime/support/background.hpp"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <shared_mutex>

#include "runtime/support/hooks.hpp"
#include "runtime/support/system.hpp"

namespace clary::runtime {
namespace {

std::atomic<bool> background_has_ended = false;

std::shared_mutex& background_mutex() {
    static auto& shared = *new std::shared_mutex;  // Never destroyed, since threads may outlast main.
    return shared;
}

void end_background() {
    background_has_ended = true;
    wait_for_background();
}

}  // namespace

void expect_background() {
    [[maybe_unused]] static const int registered = std::atexit(end_background);
    if (!system::is_main_thread()) return;
    // This goes before any handler of exit, even those of a compiler that the driver has yet to load.
    thread_local const struct AtExit {
        ~AtExit() { end_background(); }
    } at_exit;
}

bool run_as_background(const std::function<void()>& work) {
    const std::shared_lock lock(background_mutex());
    if (background_has_ended) return false;
    disable_hooks_on_this_thread();
    work();
    return true;
}

void wait_for_background() {
    if (system::forked) return;
    const std::lock_guard lock(background_mutex());
}

}  // namespace clary::runtime
