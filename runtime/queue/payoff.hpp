// Whether a way of fusing pays on this device. A trial times a fused run, and single launches beside it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "runtime/fusion/limits.hpp"
#include "runtime/queue/observer.hpp"

namespace clary::runtime {

class Payoff {
public:
    struct Timed {
        DeviceTimer timer;
        std::size_t launches;
    };

    /// Counts the loop's launches, and takes in a trial that was started.
    void note_launches(std::size_t count);

    bool is_resting() const { return rest_left_ > 0; }
    /// Why it rests.
    const std::string& reason() const { return reason_; }
    bool wants_trial() const { return gain_ == 0 && !trial_; }
    /// How many times as fast a fused run is. Zero until trials have shown a gain.
    double gain() const { return gain_; }

    void start_trial(Timed singly, Timed fused) { trial_.emplace(std::move(singly), std::move(fused)); }
    /// Does without for a while, and then tries again.
    void rest(std::string reason, std::uint64_t launches = fusion::limits::rest_after_failure);

private:
    void end_trial(const Timed& singly, const Timed& fused);

    std::optional<std::pair<Timed, Timed>> trial_;
    int trials_ = 0;
    double best_singly_ = 0;  ///< Nanoseconds for each launch.
    double best_fused_ = 0;
    double gain_ = 0;
    std::uint64_t rest_ = 0;  ///< The length of the last one for want of gain.
    std::uint64_t rest_left_ = 0;
    std::string reason_;
};

}  // namespace clary::runtime
