#include "runtime/queue/payoff.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace clary::runtime {

void Payoff::note_launches(std::size_t count) {
    rest_left_ -= std::min<std::uint64_t>(rest_left_, count);
    if (!trial_) return;
    end_trial(trial_->first, trial_->second);
    trial_.reset();
}

void Payoff::end_trial(const Timed& singly, const Timed& fused) {
    using namespace fusion::limits;
    const auto take = [&](const Timed& timed, double& best) {
        const std::optional<DeviceInterval> interval = timed.timer ? timed.timer() : std::nullopt;
        if (!interval) return;
        const double each =
            static_cast<double>(interval->end - interval->start) / static_cast<double>(timed.launches);
        best = best > 0 ? std::min(best, each) : each;
    };
    take(singly, best_singly_);
    take(fused, best_fused_);
    const double gain = best_fused_ > 0 ? best_singly_ / best_fused_ : 0;
    const bool is_last = ++trials_ >= most_trials;
    if (gain >= (is_last ? least_gain : clear_gain)) {
        gain_ = gain;
    } else if (is_last) {
        const double spent = most_trials * static_cast<double>(fused.launches) / std::max(gain, 0.01);
        rest_ = std::max({4 * rest_, first_rest, static_cast<std::uint64_t>(spent / share_for_trials)});
        rest(fmt::format("fused, it ran at {:.2f} times the speed on this device, which is too little gain",
                         gain),
             rest_);
    }
}

void Payoff::rest(std::string reason, std::uint64_t launches) {
    rest_left_ = launches;
    reason_ = std::move(reason);
    trials_ = 0;
    best_singly_ = best_fused_ = 0;
}

}  // namespace clary::runtime
