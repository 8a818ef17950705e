#include "runtime/queue/lost_launch.hpp"

#include <cstdio>
#include <utility>

#include "runtime/support/system.hpp"

namespace clary::runtime {

void LostLaunch::keep(std::span<const std::uint64_t> threads) {
    if (!std::exchange(is_unseen_, true)) failure_ = std::current_exception();
    untold_.insert(threads.begin(), threads.end());
}

void LostLaunch::raise() {
    if (!failure_) return;
    const bool is_owed = untold_.erase(system::this_thread().serial) != 0;
    if (std::exchange(is_unseen_, false) || is_owed) std::rethrow_exception(failure_);
}

void LostLaunch::report_unseen() {
    if (!std::exchange(is_unseen_, false)) return;
    try {
        std::rethrow_exception(failure_);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "clary: a launch failed, and nothing waited for it:\n%s\n", error.what());
    }
}

}  // namespace clary::runtime
