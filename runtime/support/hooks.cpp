#include "runtime/support/hooks.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace clary::runtime {

namespace {

thread_local bool hooks_are_disabled = false;

}  // namespace

Hooks& hooks() {
    static Hooks installed, none;
    return hooks_are_disabled ? none : installed;
}

void disable_hooks_on_this_thread() {
    hooks_are_disabled = true;
}

void warn(const std::string& message) {
    if (hooks().warn != nullptr) {
        hooks().warn(message);
    } else {
        std::fputs(fmt::format("clary: {}\n", message).c_str(), stderr);
    }
}

}  // namespace clary::runtime
