// How a host language takes part in waits and warnings. No hook is called while the runtime holds a lock.
#pragma once

#include <functional>
#include <string>

namespace clary::runtime {

struct Hooks {
    /// Called every few hundredths of a second during a long wait or an offline build. What it throws ends
    /// the wait and reaches the caller; the device goes on with its work.
    void (*check_interrupt)() = nullptr;
    /// Runs `wait`, which may block for long. Every wait for the device passes through it, those inside a
    /// launch too, so an interpreter can keep its lock for launches and let go of it here.
    void (*run_blocking)(const std::function<void()>& wait) = nullptr;
    /// Null prints to standard error.
    void (*warn)(const std::string& message) = nullptr;
};

/// Set these before using the runtime.
Hooks& hooks();

/// For a thread that the host knows nothing of.
void disable_hooks_on_this_thread();

void warn(const std::string& message);

/// Calls `wait` through the hook, if there is one.
template <typename Wait>
void run_blocking(Wait wait) {
    if (hooks().run_blocking == nullptr) return wait();
    hooks().run_blocking(std::ref(wait));
}

}  // namespace clary::runtime
