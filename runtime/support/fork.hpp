// Refusing to use OpenCL in a forked child.
#pragma once

#include "runtime/support/system.hpp"

namespace clary::runtime {

[[noreturn]] void fail_forked();

/// A driver's threads do not exist in a forked child, so any call could hang.
inline void require_unforked() {
    if (system::forked.load(std::memory_order_relaxed)) [[unlikely]]
        fail_forked();
}

}  // namespace clary::runtime
