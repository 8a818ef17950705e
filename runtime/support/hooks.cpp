#include "runtime/support/hooks.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace clary::runtime {

Hooks& hooks() {
    static Hooks installed;
    return installed;
}

void warn(const std::string& message) {
    if (hooks().warn != nullptr) {
        hooks().warn(message);
    } else {
        std::fputs(fmt::format("clary: {}\n", message).c_str(), stderr);
    }
}

}  // namespace clary::runtime
