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

}  // namespace

bool run_as_background(const std::function<void()>& work) {
    const std::shared_lock lock(background_mutex());
    if (background_has_ended) return false;
    // By now the driver has registered its own handlers, so this one runs before them.
    static const int registered = std::atexit(end_background);
    static_cast<void>(registered);
    disable_hooks_on_this_thread();
    work();
    return true;
}

void end_background() {
    if (system::forked) return;
    background_has_ended = true;
    const std::lock_guard lock(background_mutex());
}

}  // namespace clary::runtime
