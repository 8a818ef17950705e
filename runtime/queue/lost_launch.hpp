// The failure of a launch that was held back, whose caller has long since returned.
#pragma once

#include <cstdint>
#include <exception>
#include <set>
#include <span>

namespace clary::runtime {

/// The next wait hears of it, since any thread may read the results, and so does that of each thread whose
/// launches were held. The queue's lock guards it.
class LostLaunch {
public:
    /// Call while handling the failure, with the serials of those threads.
    void keep(std::span<const std::uint64_t> threads);
    /// Throws it, if this thread is still to hear.
    void raise();
    /// Prints it, if nobody has heard.
    void report_unseen();

private:
    std::exception_ptr failure_;
    bool is_unseen_ = false;
    std::set<std::uint64_t> untold_;
};

}  // namespace clary::runtime
